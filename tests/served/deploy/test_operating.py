"""What an operator relies on: the key, probes, metrics, draining and the doctor."""

import gzip
import json
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from urllib.error import HTTPError

import grpc
import numpy as np
import pytest
import tritonclient.grpc as triton
from tritonclient.utils import InferenceServerException

from digvideo import AccessDenied, Client, InvalidRequest, ServerUnavailable, local_server
from serving import get

KEY = "0123456789abcdef"


def test_listening_beyond_loopback_needs_a_key(monkeypatch, tmp_path):
    monkeypatch.delenv("DIGVIDEO_API_KEY", raising=False)
    with (
        pytest.raises(InvalidRequest, match="needs a key"),
        local_server(host="0.0.0.0", grpc_port=0, data_dir=tmp_path),
    ):
        pass


def test_a_key_guards_the_data_and_leaves_probes_open(monkeypatch, tmp_path, free_port):
    monkeypatch.setenv("DIGVIDEO_API_KEY", KEY)
    listing = (port := free_port()), "/v2/models/videos/generate", b'{"action": "list"}'
    with local_server(data_dir=tmp_path, store_only=True, http_port=port) as server:
        with Client(server.address) as client:
            assert client.list() == []
        monkeypatch.delenv("DIGVIDEO_API_KEY")
        for key in (None, KEY[::-1]):
            with Client(server.address, api_key=key) as client, pytest.raises(AccessDenied):
                client.list()
        with pytest.raises(HTTPError, match="403"):
            get(*listing)
        assert "videos" in get(*listing, **{"digvideo-key": KEY})
        assert get(port, "/v2/health/ready") == ""
        assert is_serving(server.address)


def is_serving(address):
    """As Kubernetes probes gRPC."""
    with grpc.insecure_channel(address) as channel:
        return {b"\x08\x01": True, b"\x08\x02": False}[
            channel.unary_unary("/grpc.health.v1.Health/Check")(b"")
        ]


def test_a_key_from_a_windows_file_works_and_a_blank_one_opens_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("DIGVIDEO_API_KEY", f"{KEY}\r")
    with local_server(data_dir=tmp_path, store_only=True) as server:
        for key in (None, KEY, f"{KEY}\r\n"):
            with Client(server.address, api_key=key) as client:
                assert client.list() == []
    with pytest.raises(InvalidRequest, match="api_key has a character"):
        Client(api_key="\N{ZERO WIDTH SPACE}" + KEY)
    monkeypatch.setenv("DIGVIDEO_API_KEY", "\r")
    with pytest.raises(InvalidRequest, match="16 or more"), local_server(data_dir=tmp_path):
        pass


@pytest.mark.parametrize(
    "call", ["get_model_repository_index", "get_system_shared_memory_status", "get_log_settings"]
)
def test_tritons_administrative_calls_are_closed(server, call):
    with (
        triton.InferenceServerClient(server.address) as stock,
        pytest.raises(InferenceServerException, match="restricted"),
    ):
        getattr(stock, call)()


@pytest.mark.parametrize(
    "path",
    [
        "/v2/repository/index",
        "/v2/logging",
        "/v2/models/dig/trace/setting",
        "/v2/models/..%2Frepository/index",
        "/v2/models/dig%2Ftrace%2Fsetting%3F/infer",
    ],
)
def test_they_are_closed_over_http_too(server, path):
    with pytest.raises(HTTPError, match="404"):
        get(server.http_port, path, b"{}")


def test_stock_http_clients_get_binary_tensors_and_metadata(server):
    pixels = np.zeros((1, 224, 224, 3), np.uint8)
    sizes = {"name": "pixels", "shape": pixels.shape, "datatype": "UINT8"}
    head = json.dumps({"inputs": [sizes | {"parameters": {"binary_data_size": pixels.size}}]}).encode()
    headers = {"Inference-Header-Content-Length": len(head), "Content-Encoding": "gzip"}
    reply = get(
        server.http_port, "/v2/models/dinov2/infer", gzip.compress(head + pixels.tobytes()), **headers
    )
    assert json.loads(reply)["outputs"][0]["shape"] == [1, 384]
    for path in ("", "/models/dig", "/models/dig/versions/1/config", "/models/stats"):
        assert json.loads(get(server.http_port, f"/v2{path}"))


def test_the_metrics_count_a_question(client, demo, metric):
    def read():
        return {
            "requests": metric("digvideo_requests_total", call="dig", outcome="ok"),
            "rewarded": metric("digvideo_stage_seconds_count", stage="reward"),
            "index hits": metric("digvideo_cache_lookups_total", cache="index", result="hit"),
            "cached tokens": metric("digvideo_cache_lookups_total", cache="prompt_tokens", result="hit"),
            "frames": metric("digvideo_lmm_frames_total"),
            "written": metric("digvideo_lmm_tokens_total", kind="generated"),
        }

    client.select(demo, "Where is the cat?", shortlist=2)
    before = read()
    usage = client.ask(demo, "Where is the cat?", shortlist=2, frames=1, max_tokens=3).usage
    grown = {name: value - before[name] for name, value in read().items()}
    assert grown.pop("cached tokens") > 128
    assert grown == {"requests": 1, "rewarded": 1, "index hits": 3, "frames": 4, "written": 6}
    assert (usage.calls, usage.frames, usage.generated_tokens) == (4, 4, 6)
    assert metric("digvideo_decoded_samples_total", decoder="software") >= 240


def test_the_log_has_each_requests_id_and_no_question(server, client, demo):
    question = "Summarise this zanzibar video."
    result = client.ask(demo, question, frames=1, max_tokens=2)
    with pytest.raises(InvalidRequest) as raised:
        client.ask(demo, question, frames=1000)
    log = server.log.read_text()
    assert f"request={result.request_id} call=dig outcome=ok" in log
    assert f"request={raised.value.request_id} call=dig outcome=InvalidRequest" in log
    assert "zanzibar" not in log


def test_a_services_log_goes_to_stderr_and_has_no_key_and_no_error(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("DIGVIDEO_API_KEY", KEY)
    with (
        local_server(data_dir=tmp_path, private=False, store_only=True) as server,
        Client(server.address) as client,
    ):
        client.list()
    log = capfd.readouterr().err
    assert ("call=list outcome=ok" in log, KEY in log) == (True, False)
    assert not re.findall(r"(?m)^(?:[EW]\d{4} |.*WARN).*", log)


def test_sigterm_ends_readiness_lets_a_running_question_finish_and_turns_new_ones_away(
    demo_file, tmp_path, free_port
):
    def readiness():
        with triton.InferenceServerClient(server.address) as stock:
            assert stock.is_server_live()
            found = {stock.is_server_ready(), stock.is_model_ready("dig"), is_serving(server.address)}
        for port in ports.values():
            assert get(port, "/v2/health/live") == ""
            for path in ("/v2/health/ready", "/v2/models/dig/ready"):
                try:
                    found.add(get(port, path) == "")
                except HTTPError:
                    found.add(False)
        return found | {client.is_ready()}

    begun, ports = Event(), {"http_port": free_port(), "metrics_port": free_port()}
    with (
        local_server(data_dir=tmp_path, private=False, **ports) as server,
        Client(
            server.address, retries=0, on_progress=lambda s: s.stage == "scenes" and begun.set()
        ) as client,
        ThreadPoolExecutor() as threads,
    ):
        assert readiness() == {True}
        running = threads.submit(
            client.select, demo_file, "What colour are the eyes of the cat?", shortlist=2, use="pictures"
        )
        assert begun.wait(120)
        server.process.send_signal(signal.SIGTERM)
        time.sleep(0.5)
        assert readiness() == {False}
        with pytest.raises(ServerUnavailable, match="shutting down"):
            client.list()
        assert 62.5 in running.result().frames_s
        assert server.process.wait() == 0


def test_the_doctor_checks_each_model_and_a_known_answer_and_leaves_no_video(server, client):
    before = client.list()
    command = [sys.executable, "-m", "digvideo", "doctor", "--json", "--server", server.address]
    checks = {check["name"]: check for check in json.loads(subprocess.check_output(command))}
    assert {"dinov2", "siglip", "sentence", "lmm", "decoding", "first question"} <= set(checks)
    assert {"index", "reward", "answer"} <= set(checks["repeat question"]["timings_s"])
    assert client.list() == before


def test_a_server_runs_from_folders_with_any_names(server_python, tmp_path, monkeypatch):
    (folder := tmp_path / "józef k" / ("long" * 20)).mkdir(parents=True)
    (folder / "python").symlink_to(server_python.program.parents[1])
    monkeypatch.setenv("DIGVIDEO_SERVER_PYTHON", str(folder / "python" / "bin" / server_python.program.name))
    for variable in ("DIGVIDEO_CACHE_DIR", "DIGVIDEO_DATA_DIR", "TMPDIR"):
        monkeypatch.setenv(variable, str(folder))
    with local_server(store_only=True) as server, Client(server.address) as client:
        assert client.list() == []
