"""Videos at addresses. Every name and redirect here leads to a loopback server of the test's own."""

import asyncio
import json
import logging
import os
import socket
import ssl
import subprocess
import sys
import threading
import traceback
import tracemalloc
from datetime import timedelta
from itertools import count

import httpx2
import obstore
import pytest
import trustme

from digvideo import (
    AsyncClient,
    Client,
    DeadlineExceeded,
    InvalidRequest,
    UnreadableVideo,
    VideoNotFound,
    local_server,
)
from digvideo.wire.video_id import id_of_file
from origins import SECRET, redirect, serving_s3, serving_site
from serving import DIGVIDEO, wait_until

SIGNED = f"/signed/a%20talk.mp4?X-Amz-Signature={SECRET}"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("store")
    with local_server(data_dir=data_dir, store_only=True) as server:
        yield server, data_dir


@pytest.fixture(scope="module")
def clips(tmp_path_factory, photos):
    """Two videos: the content and the id of each."""
    paths = [tmp_path_factory.mktemp("clips") / "clip.mp4" for _ in range(2)]
    for path, shot in zip(paths, [("moon", 0.6), ("brick", 0.6)], strict=True):
        photos.write_video(path, [shot])
    return [(path.read_bytes(), id_of_file(path)) for path in paths]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DIGVIDEO_CACHE_DIR", str(tmp_path / "cache"))
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    return tmp_path / "cache"


@pytest.fixture
def site(clips, cache):
    with serving_site() as site:
        site.files = dict.fromkeys(["/a.mp4", "/signed/a%20talk.mp4"], clips[0][0])
        yield site


@pytest.fixture
def upload(store, cache):
    def upload(address, **arguments):
        with Client(store[0].address, **arguments) as client:
            return client.upload(address)

    return upload


@pytest.fixture
def names(monkeypatch):
    """Stands in for the resolver. A name's answers are given in turn, and the last one stays."""
    answers, real = {}, socket.getaddrinfo

    def look_up(host, *more, **named):
        host = host.decode() if isinstance(host, bytes) else host
        if host in answers:
            ips = answers[host].pop(0) if len(answers[host]) > 1 else answers[host][0]
            return [found for ip in ips.split() for found in real(ip, *more, **named)]
        return real(host, *more[:1], type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers


def test_a_video_is_fetched_once_however_it_is_signed_even_by_another_process(site, upload, store, clips):
    steps = []
    video = upload(site.address + SIGNED, on_progress=steps.append)
    assert (video.video_id, video.name) == (clips[0][1], "a talk.mp4")
    assert (steps[0].stage, steps[0].done, steps[0].total) == ("download", *[len(clips[0][0])] * 2)
    code = "import digvideo, sys; print(digvideo.Client(sys.argv[1]).upload(sys.argv[2]).video_id)"
    command = [sys.executable, "-c", code, store[0].address, f"{site.address}{SIGNED}-another"]
    assert subprocess.check_output(command, text=True).strip() == video.video_id
    assert site.bodies == 1


def test_calls_at_once_fetch_once(site, store, clips):
    async def all_at_once():
        async with AsyncClient(store[0].address) as client:
            return await asyncio.gather(*(client.upload(f"{site.address}{SIGNED}{n}") for n in range(8)))

    assert {video.video_id for video in asyncio.run(all_at_once())} == {clips[0][1]}
    assert site.bodies == 1


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified", None])
def test_content_that_changed_is_fetched_again(site, upload, clips, validator):
    dates = {clips[0][0]: "Tue, 02 Jan 2024 00:00:00 GMT", clips[1][0]: "Mon, 01 Jan 2024 00:00:00 GMT"}
    if validator != "ETag":
        site.validators = lambda content: {validator: dates[content]} if validator else {}
    assert upload(site.address + "/a.mp4") == upload(site.address + "/a.mp4")
    assert site.bodies == (1 if validator else 2)
    site.files["/a.mp4"] = clips[1][0]
    assert upload(site.address + "/a.mp4").video_id == clips[1][1]


def test_a_redirect_that_leads_to_another_file_with_the_same_tag_is_a_change(site, upload, clips):
    site.validators = lambda _: {"ETag": '"1"'}
    site.files["/b.mp4"] = clips[1][0]
    for path, (_, video_id) in zip(["/a.mp4", "/b.mp4"], clips, strict=True):
        site.files["/latest"] = redirect(path)
        assert upload(site.address + "/latest").video_id == video_id


def test_a_video_that_was_removed_is_fetched_again(site, upload, store):
    video = upload(site.address + "/a.mp4")
    with Client(store[0].address) as client:
        client.remove(video)
        upload(site.address + "/a.mp4")
        assert client.status(video.video_id).name == "a.mp4"


def test_a_wrong_signature_does_not_give_a_video_that_was_fetched_before(site, upload):
    upload(site.address + SIGNED)
    for wrong in (SIGNED.replace(SECRET, "wrong"), SIGNED.partition("?")[0]):
        with pytest.raises(VideoNotFound, match="403 Forbidden"):
            upload(site.address + wrong)


def test_secrets_are_not_logged_stored_or_shown(site, upload, store, cache, caplog):
    caplog.set_level(logging.DEBUG)
    site.files |= {"/on": redirect(SIGNED), "/off": redirect(f"ftp://127.0.0.1/{SECRET}"), "/text": b"Hello"}
    site.files["/echo"] = lambda request: request.wfile.write(f"{request.path}\r\n\r\n".encode())
    address = site.address.replace("//", f"//me:{SECRET}@") + "/{}?token=" + SECRET
    upload(address.format("on"))
    assert site.requests[0].headers["Authorization"].startswith("Basic ")
    said = []
    for path in ("missing", "off", "echo", "text"):
        with pytest.raises((VideoNotFound, UnreadableVideo)) as raised:
            upload(address.format(path))
        said += traceback.format_exception(raised.value)
    with Client(store[0].address) as client, pytest.raises(InvalidRequest) as raised:
        client.remove(address)
    files = [store[0].log, *store[1].rglob("*"), *cache.rglob("*")]
    kept = [f"{file}{file.read_text('latin-1')}" for file in files if file.is_file()]
    assert SECRET not in "".join([*said, str(raised.value), caplog.text, *kept])


@pytest.mark.parametrize(
    ("answer", "kind", "message"),
    [
        (redirect("/it"), VideoNotFound, "redirects more than 10 times"),
        (lambda request: request.answer(200, {"Content-Length": 9}), VideoNotFound, "broke off"),
        (lambda request: request.answer(206), VideoNotFound, "answers 206"),
        (lambda request: request.answer(200, {"Content-Type": "text/html"}), UnreadableVideo, "a web page"),
        (lambda request: request.answer(200, {"Content-Encoding": "gzip"}), UnreadableVideo, "compressed"),
        (lambda request: request.answer(200, {"Content-Length": 10**11}), UnreadableVideo, "larger than"),
    ],
)
def test_an_address_that_gives_no_video_says_why(site, upload, answer, kind, message):
    site.files["/it"] = answer
    with pytest.raises(kind, match=message):
        upload(site.address + "/it", local_paths=False, fetch_from=["127.0.0.1"])


def test_a_body_without_end_meets_the_limit_in_constant_memory(site, upload):
    def pour(request):
        request.answer(200)
        for _ in count():
            request.wfile.write(bytes(1 << 16))

    site.files["/endless"] = pour
    upload(site.address + "/a.mp4")  # so that imports are not counted
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableVideo, match="limit of 64,000,000 bytes"):
            upload(site.address + "/endless", fetch_limit_bytes=64_000_000)
        assert tracemalloc.get_traced_memory()[1] < 16_000_000
    finally:
        tracemalloc.stop()


@pytest.fixture
def hung_up(site):
    """/slow drips a header that never ends, until this is set by the client's going."""
    gone = threading.Event()

    def drip(request):
        try:
            request.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
            while not gone.wait(0.02):
                request.wfile.write(b"x")
        finally:
            gone.set()

    site.files["/slow"] = drip
    return gone


@pytest.mark.parametrize("limit", ["timeout_s", "fetch_limit_s"])
def test_a_slow_server_runs_out_of_time(site, upload, hung_up, limit):
    with pytest.raises(DeadlineExceeded, match=r"0\.2 s"):
        upload(site.address + "/slow", **{limit: 0.2})


def test_a_cancelled_call_hangs_up_and_lets_the_next_one_fetch(site, store, hung_up, clips):
    async def give_up_and_try_again():
        async with AsyncClient(store[0].address) as client:
            task = asyncio.create_task(client.upload(site.address + "/slow"))
            await asyncio.to_thread(wait_until, lambda: site.requests)
            task.cancel()
            assert await asyncio.to_thread(hung_up.wait, 60)
            site.files["/slow"] = clips[0][0]
            return await client.upload(site.address + "/slow")

    assert asyncio.run(give_up_and_try_again()).video_id == clips[0][1]


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "inside.test", "unknown.test"]
)
def test_for_others_nothing_is_fetched_from_loopback(site, upload, names, cache, host):
    names["inside.test"] = ["127.0.0.1"]
    with pytest.raises(InvalidRequest, match="has no public address"):
        upload(f"http://{host}:{site.server_port}/a.mp4", local_paths=False)
    assert (site.requests, [*cache.glob("addresses/*")]) == ([], [])


def test_what_was_fetched_before_is_refused_all_the_same(site, upload):
    upload(site.address + "/a.mp4")
    with pytest.raises(InvalidRequest, match="has no public address"):
        upload(site.address + "/a.mp4", local_paths=False)


@pytest.fixture
def forbidden(site):
    """A listener on the site's port at 127.0.0.2, which nothing may connect to."""
    with socket.create_server(("127.0.0.2", site.server_port)) as listener:
        yield
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


GUARDED = {"local_paths": False, "fetch_from": ["127.0.0.1"], "fetch_limit_s": 10}


@pytest.mark.parametrize("host", ["127.0.0.2", "inside.test"])
def test_a_redirect_is_checked_too(site, upload, names, forbidden, host):
    names["inside.test"] = ["127.0.0.2"]
    site.files["/on"] = redirect(f"http://{host}:{site.server_port}/a.mp4")
    with pytest.raises(InvalidRequest, match=f"{host} has no public address"):
        upload(site.address + "/on", **GUARDED)


def test_the_connection_goes_to_the_number_that_was_checked_and_through_no_proxy(
    site, upload, names, forbidden, clips, monkeypatch
):
    names["shifty.test"] = ["127.0.0.2 127.0.0.1", "127.0.0.2"]
    monkeypatch.setenv("http_proxy", f"http://127.0.0.2:{site.server_port}")
    assert upload(f"http://shifty.test:{site.server_port}/a.mp4", **GUARDED).video_id == clips[0][1]
    assert site.requests[0].headers["Host"] == f"shifty.test:{site.server_port}"


def test_for_its_own_user_a_client_takes_the_proxy(site, upload, names, monkeypatch):
    monkeypatch.setenv("http_proxy", site.address)
    upload("http://videos.test/a.mp4")
    assert site.requests[0].path == "http://videos.test/a.mp4"
    monkeypatch.setenv("http_proxy", site.address.replace("http", "gopher"))
    with pytest.raises(InvalidRequest, match="a proxy variable"):
        upload("http://videos.test/a.mp4")


def test_a_certificate_must_be_for_the_name(upload, names, clips, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("videos.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    names |= {"videos.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]}
    with serving_site(tls) as site:
        site.files["/a.mp4"] = clips[0][0]
        assert upload(f"https://videos.test:{site.server_port}/a.mp4", **GUARDED).video_id == clips[0][1]
        with pytest.raises(VideoNotFound, match="certificate"):
            upload(f"https://other.test:{site.server_port}/a.mp4", **GUARDED)


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    with serving_s3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def s3(s3_server, site, monkeypatch):
    """With no key, obstore asks a cloud's metadata service for one. Here that is the test's own site."""
    for name, value in (s3_server.config | {"metadata_endpoint": site.address}).items():
        monkeypatch.setenv(f"AWS_{name.upper()}", value)
    return s3_server


def test_an_object_in_s3_is_fetched_once_and_again_when_it_changes(s3, upload, clips):
    key, steps = "talks/café 100% #1+2.mp4", []
    for content, video_id in clips:
        s3.put(f"videos/{key}", content)
        for _ in range(2):
            assert upload(f"s3://videos/{key}", on_progress=steps.append).video_id == video_id
    assert [step.stage for step in steps].count("download") == 2
    with pytest.raises(VideoNotFound, match="404"):
        upload("s3://videos/missing.mp4")


def test_a_presigned_address_works_until_it_expires(s3, upload, clips):
    s3.put("videos/presigned.mp4", clips[0][0])
    videos = obstore.store.S3Store("videos")
    lasting, brief = (obstore.sign(videos, "GET", "presigned.mp4", timedelta(seconds=s)) for s in (600, 1))
    assert upload(lasting, **GUARDED).video_id == clips[0][1]
    with pytest.raises(VideoNotFound, match="403"):
        upload(lasting.replace("Expires=600", "Expires=601"), **GUARDED)
    wait_until(lambda: httpx2.get(brief).status_code == 403)
    with pytest.raises(VideoNotFound, match="403"):
        upload(brief, **GUARDED)


def test_credentials_are_lent_only_for_what_fetch_from_lists(s3, upload, clips):
    for key in ("open/a.mp4", "open-not/a.mp4"):
        s3.put(f"videos/{key}", clips[0][0])
    lending = {"local_paths": False, "fetch_from": ["s3://videos/open"]}
    assert upload("s3://videos/open/a.mp4", **lending).video_id == clips[0][1]
    for key, arguments in [("open/a.mp4", GUARDED), ("open-not/a.mp4", lending)]:
        with pytest.raises(InvalidRequest, match="fetch_from does not allow"):
            upload(f"s3://videos/{key}", **arguments)
    with pytest.raises(VideoNotFound, match="404"):  # and not the object that the dots lead to
        upload("s3://videos/open/%2e%2e/open-not/a.mp4", **lending)


def test_without_credentials_only_a_public_bucket_is_read(s3, upload, clips, monkeypatch):
    s3.put("public/a.mp4", clips[1][0])
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(VideoNotFound, match="AWS_SKIP_SIGNATURE"):
        upload("s3://public/a.mp4")
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
    assert upload("s3://public/a.mp4").video_id == clips[1][1]


def test_a_batch_fetches_once_keeps_no_secret_and_resumes_by_content(
    server, demo, demo_file, site, clips, tmp_path
):
    def batch(*signatures):
        address = site.address + SIGNED.removesuffix(SECRET)
        rows = [f"{address}{signature},Why {n}?\n" for n, signature in enumerate(signatures)]
        (tmp_path / "rows.csv").write_text("video,question,moments_s\n" + "".join(rows))
        command = [DIGVIDEO, "eval", "rows.csv", "--output=out", "--measure=frames", "--method=uniform"]
        ran = subprocess.run(
            [*command, "--server", server.address], cwd=tmp_path, capture_output=True, text=True
        )
        output = (tmp_path / "out").read_text()
        assert SECRET not in ran.stdout + ran.stderr + output
        return [json.loads(line) for line in output.splitlines()]

    site.files["/signed/a%20talk.mp4"] = demo_file.read_bytes()
    first = batch(SECRET, SECRET, SECRET + "-another")
    assert {(row["video"], row["video_id"]) for row in first} == {
        (site.address + "/signed/a%20talk.mp4", demo.video_id)
    }
    assert (len(first), site.bodies) == (3, 1)
    assert batch(SECRET + "-renewed", "expired", SECRET) == first
    site.files["/signed/a%20talk.mp4"] = clips[1][0]
    assert [row["video_id"] for row in batch(SECRET)[3:]] == [clips[1][1]]
