"""The web port of `digvideo serve`: its key, TLS, limits, metrics and draining, and uploads that go wrong."""

import base64
import os
import re
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
import openai
import pytest
import trustme

from digvideo import Client, ServerUnavailable, Tls
from digvideo.apps.cli import operating
from origins import serving_site
from serving import DIGVIDEO, WITHOUT_MODELS, get, wait_until

KEY = "00112233445566778899"
QUOTA_MB = 110


@dataclass
class Served:
    process: subprocess.Popen
    url: str
    ports: dict
    store: Path

    def uploads(self):
        return list((self.store / "uploads").iterdir())

    def metrics(self):
        return get(self.ports["metrics"], "/metrics")


@contextmanager
def serve(store, free_port, *options):
    ports = {name: free_port() for name in ("grpc", "http", "metrics")}
    arguments = [
        "serve",
        f"--data-dir={store}",
        *(f"--{name}-port={port}" for name, port in ports.items()),
        *options,
    ]
    environment = os.environ | {"DIGVIDEO_API_KEY": KEY}
    with (
        (log := store.with_suffix(".log")).open("w") as output,
        subprocess.Popen([*WITHOUT_MODELS, *arguments], env=environment, stderr=output) as process,
    ):
        try:
            wait_until(lambda: "/v1\n" in log.read_text() or process.poll())
            yield Served(process, re.search(r"API at (\S+)/v1", log.read_text())[1], ports, store)
        finally:
            process.terminate()
    assert process.returncode == 0
    assert not re.search(f"Traceback|{KEY}", log.read_text())


@pytest.fixture(scope="module")
def served(tmp_path_factory, free_port):
    """The usual port is taken, by us if by nobody else."""
    store = tmp_path_factory.mktemp("web") / "store"
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(socket.create_server(("127.0.0.1", 8080)))
        yield stack.enter_context(
            serve(store, free_port, f"--quota-gb={QUOTA_MB / 1000}", "--max-requests=2")
        )


def caller(served, **options):
    headers = {"authorization": f"Bearer {KEY}"}
    return httpx2.Client(base_url=served.url, headers=headers, trust_env=False, timeout=60, **options)


@pytest.fixture
def http(served):
    with caller(served) as http:
        yield http


@contextmanager
def begun(served, size_bytes):
    """An upload that has sent only its headers."""
    with socket.create_connection(("127.0.0.1", httpx2.URL(served.url).port)) as connection:
        headers = f"Host: localhost\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {size_bytes}"
        connection.sendall(f"POST /api/videos HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        yield connection


def test_the_key_is_a_bearer_token_and_only_probes_do_without(served, http):
    def models(key):
        with openai.OpenAI(
            base_url=f"{served.url}/v1", api_key=key, http_client=httpx2.Client(trust_env=False)
        ) as ai:
            return [model.id for model in ai.models.list()]

    assert not served.url.endswith(":8080")
    assert models(KEY) == ["digvideo"]
    with pytest.raises(openai.AuthenticationError):
        models(KEY[::-1])
    assert http.get("/api/videos", headers={"host": "videos.example"}).is_success
    assert http.get("/api/videos", headers={"sec-fetch-site": "cross-site"}).status_code == 403
    assert http.post("/drain").status_code == 404
    del http.headers["authorization"]
    for path, methods in http.get("/openapi.json").json()["paths"].items():
        assert {http.request(method, path).status_code for method in methods} == {401}
    assert http.get("/v2/health/ready").is_success


def test_by_default_it_fetches_nothing_from_this_machine(http):
    with serving_site() as site:
        refused = http.post("/api/add", json={"video": f"{site.address}/video.mp4"})
    assert (refused.status_code, site.requests) == (400, [])


def test_the_metrics_port_counts_its_requests_beside_tritons(served, http):
    http.delete(f"/v1/files/{'0' * 32}")
    assert 'digvideo_http_requests_total{route="delete_file",status="404"} 1' in (metrics := served.metrics())
    assert 'digvideo_requests_total{call="remove",outcome="VideoNotFound"} 1' in metrics


def test_uploads_take_constant_memory(served, http, make_video):
    def peak_mb():
        return (
            int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{served.process.pid}/status").read_text())[1])
            / 1000
        )

    def upload_both_ways():
        with path.open("rb") as file:
            stored = http.post("/v1/files", files={"file": file}).json()
        assert http.delete(f"/v1/files/{stored['id']}").is_success
        part = {"type": "file", "file": {"file_data": base64.b64encode(path.read_bytes()).decode()}}
        messages = [{"role": "user", "content": [part, {"type": "text", "text": "Why?"}]}]
        http.post(
            "/v1/chat/completions", json={"model": "digvideo", "messages": messages}
        )  # no model answers
        assert http.delete(f"/v1/files/{stored['id']}").is_success
        return peak_mb()

    os.truncate(path := make_video(("moon", 1)), 20 * 10**6)
    before = upload_both_ways()
    os.truncate(path, 100 * 10**6)
    assert upload_both_ways() - before < 40


def test_an_upload_that_fails_leaves_nothing(served, http, make_video):
    video = {"file": make_video(("moon", 1)).read_bytes()}
    failures = {
        "unreadable_video": http.post("/v1/files", files={"file": b"no video"}),
        "unsupported_parameter": http.post("/v1/files", files=video, data={"purpose": "batch"}),
        "store_full": http.post("/api/videos", content=(bytes(10**6) for _ in range(QUOTA_MB + 1))),
    }
    assert [response.json()["error"]["code"] for response in failures.values()] == list(failures)
    for size_bytes, status in {(QUOTA_MB + 1) * 10**6: b"507", 10**12: b"413"}.items():
        with begun(served, size_bytes) as connection:
            assert connection.recv(100).split()[1] == status
    with begun(served, 10**8) as connection:
        connection.sendall(bytes(10**7))
        wait_until(lambda: any(path.stat().st_size for path in served.uploads()))
    wait_until(lambda: not served.uploads(), limit_s=30)
    assert http.get("/api/videos").json() == {"videos": []}


def test_requests_past_the_bound_are_told_to_come_back(served, http):
    with ExitStack() as held:
        for count in range(1, 5):
            held.enter_context(begun(served, 100))
            wait_until(lambda count=count: len(served.uploads()) == count)
        refused = http.get("/v1/models")
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    wait_until(lambda: not served.uploads(), limit_s=30)
    assert http.get("/v1/models").is_success


@pytest.mark.parametrize(
    ("option", "complaint"),
    [("--web-port={port}", "cannot listen on port"), ("--fetch-from=nas", "fetch_from: give")],
)
def test_what_cannot_work_is_refused_before_any_model_loads(served, option, complaint):
    option = option.format(port=httpx2.URL(served.url).port)
    taken = f"--grpc-port={served.ports['grpc']}"  # so that a server which starts after all goes no further
    failed = subprocess.run([DIGVIDEO, "serve", taken, option], capture_output=True, text=True)
    assert complaint in failed.stderr
    assert str(served.ports["grpc"]) not in failed.stderr


def test_without_its_libraries_serve_goes_on_and_says_so_unless_a_web_port_is_asked_for(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    monkeypatch.setenv("DIGVIDEO_SERVER_PYTHON", "absent")  # which stops it at the next step
    with pytest.raises(ServerUnavailable, match="names no program"):
        operating.serve()
    assert "Opening no web port" in capsys.readouterr().err
    with pytest.raises(ServerUnavailable, match=r"needs `pip install '.\[web\]'`"):
        operating.serve(web_port=0)


def test_with_mutual_tls_it_admits_only_signed_callers_and_drains_an_upload(tmp_path, free_port, make_video):
    def slowly():
        yield content[:100]
        wait_until(served.uploads)
        served.process.terminate()
        wait_until(lambda: http.get("/v2/health/ready").status_code == 503)
        assert http.get("/v1/models").status_code == 503
        with (
            Client(f"127.0.0.1:{served.ports['grpc']}", api_key=KEY, tls=Tls(ca, pem, pem), retries=0) as sdk,
            pytest.raises(ServerUnavailable, match="shutting down"),
        ):
            sdk.list()
        yield content[100:]

    authority, ca, pem = trustme.CA(), tmp_path / "ca.pem", tmp_path / "both.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    unsigned, signed = (ssl.create_default_context(cafile=ca) for _ in range(2))
    signed.load_cert_chain(pem)
    content, tls = (
        make_video(("moon", 1)).read_bytes(),
        (f"--tls-cert={pem}", f"--tls-key={pem}", f"--tls-client-ca={ca}"),
    )
    with serve(tmp_path / "store", free_port, *tls) as served, caller(served, verify=signed) as http:
        with caller(served, verify=unsigned) as stranger, pytest.raises(httpx2.TransportError):
            stranger.get("/v1/models")
        assert http.post("/api/videos", content=slowly()).json()["size_bytes"] == len(content)
        served.process.wait()
