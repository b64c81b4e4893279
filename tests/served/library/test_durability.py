"""Uploads and the store, through interruptions, crashes and a lack of room."""

import json
import os
import random
import shutil
import subprocess
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
import pytest

from digvideo import Client, ServerUnavailable, StoreFull, local_server
from digvideo.wire.launch import Launch
from digvideo.wire.video_id import CHUNK_BYTES
from programs import need
from serving import doomed_server, wait_until


@pytest.fixture
def padded(make_video, tmp_path):
    """Makes a different short video each time, of any size: MP4 readers skip a `free` box."""
    content, numbers = make_video(("moon", 1)).read_bytes(), count()

    def make(size_bytes):
        path = tmp_path / f"padded{next(numbers)}.mp4"
        with path.open("wb") as file:
            file.write(content + (size_bytes - len(content)).to_bytes(4) + b"free" + os.urandom(8))
            file.truncate(size_bytes)
        return path

    return make


@contextmanager
def store_server(data_dir, **options):
    with (
        local_server(data_dir=data_dir, store_only=True, **options) as server,
        Client(server.address) as client,
    ):
        yield client


def interrupt_upload(address, path):
    def give_up(step):
        if step.stage == "upload" and step.done == 2 * CHUNK_BYTES:
            raise KeyboardInterrupt

    with Client(address, on_progress=give_up) as client, pytest.raises(KeyboardInterrupt):
        client.upload(path)


def chunks_sent(address, path):
    steps = []
    with Client(address, on_progress=steps.append) as client:
        return client.upload(path), sum(step.stage == "upload" for step in steps)


def test_an_upload_resumes_and_is_never_repeated(server, padded):
    interrupt_upload(server.address, path := padded(5 * CHUNK_BYTES))
    video, sent = chunks_sent(server.address, path)
    assert (sent, chunks_sent(server.address, path)) == (3, (video, 0))
    assert (server.data_dir / "videos" / video.video_id / "media").read_bytes() == path.read_bytes()


def test_an_upload_whose_first_part_was_spoilt_starts_again(server, padded):
    interrupt_upload(server.address, path := padded(3 * CHUNK_BYTES))
    (part,) = (server.data_dir / "uploads").iterdir()
    part.write_bytes(bytes(CHUNK_BYTES))
    assert chunks_sent(server.address, path)[1] == 2 + 3


def test_clients_can_upload_the_same_file_at_once(server, client, padded):
    path = padded(6 * CHUNK_BYTES)
    with ThreadPoolExecutor(6) as threads:
        (video_id,) = {video.video_id for video in threads.map(client.upload, [path] * 6)}
    assert (server.data_dir / "videos" / video_id / "media").read_bytes() == path.read_bytes()


def test_a_file_past_2_gib_goes_up_in_constant_memory(server, client, padded):
    def resident():
        return sum(p.memory_info().rss for p in psutil.Process(server.pid).children(recursive=True))

    client.upload(padded(8 * CHUNK_BYTES))
    path, before = padded(2**31 + 12345), resident()
    tracemalloc.start()
    video = client.upload(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    grown = resident() - before
    client.remove(video)
    assert video.stored_bytes > video.size_bytes == 2**31 + 12345
    assert max(peak, grown) < 2**28


def test_the_list_has_the_space_that_each_video_takes(server, client, demo):
    files = (server.data_dir / "videos" / demo.video_id).rglob("*")
    (listed,) = [video for video in client.list() if video.video_id == demo.video_id]
    assert (
        listed.stored_bytes == sum(file.stat().st_size for file in files if file.is_file()) > demo.size_bytes
    )


def test_a_quota_refuses_uploads_and_deletes_no_video(padded, tmp_path, monkeypatch):
    with store_server(tmp_path / "store", quota_gb=0.012) as client:
        first, second = client.upload(kept := padded(7_000_000)), padded(7_000_000)
        with pytest.raises(StoreFull, match=r"quota of 12\.0 MB"):
            client.upload(second)
        with monkeypatch.context() as patch:  # as a client that does not say how large its file is
            patch.setattr("digvideo.wire.video_requests.Offer.model_dump_json", without_size)
            with pytest.raises(StoreFull):
                client.upload(second)
        assert client.list() == [client.upload(kept)] == [first]
        client.remove(first)
        assert client.upload(second).size_bytes == 7_000_000


def without_size(offer, **_):
    return json.dumps(offer.model_dump(exclude={"size_bytes"}))


def test_a_full_disk_fails_new_work_and_loses_nothing(padded, make_video, tmp_path, server_python):
    if subprocess.run([need("unshare"), "-rm", "true"]).returncode:
        pytest.skip("this machine allows no private mounts")
    (disk := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=8m tmpfs "$0" && exec "$1" -m digvideo_server'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = ["unshare", "-rm", "sh", "-c", script, disk, server_python.program]
    with subprocess.Popen(command, env=server_python.environment, **pipes) as launcher:
        print(Launch(data_dir=disk).model_dump_json(), file=launcher.stdin, flush=True)
        address, _ = json.loads(launcher.stdout.readline().removeprefix("ready "))
        filler = Path(f"/proc/{launcher.pid}/root{disk}/filler")

        def fill(step=None):
            with suppress(OSError), filler.open("ab") as file:
                file.write(bytes(8 << 20))

        with Client(address) as client:
            indexed, plain = client.add(make_video(("coins", 2))), client.upload(padded(200_000))
            with Client(address, on_progress=lambda step: step.stage == "upload" and fill()) as unlucky:
                for size_bytes in (CHUNK_BYTES + 999, 9_000_000):  # midway, and from the start
                    with pytest.raises(StoreFull, match="disk"):
                        unlucky.upload(padded(size_bytes))
            fill()
            with pytest.raises(StoreFull, match="disk"):
                client.add(plain)
            assert client.ask(indexed, "What lies on the table?", frames=1, max_tokens=1).answer
            filler.unlink()
            assert len(client.add(plain).scenes) == 1
            assert {video.video_id for video in client.list()} == {indexed.video_id, plain.video_id}
        launcher.stdin.close()


def test_after_kill_9_every_acknowledged_video_is_there_and_every_listed_one_is_whole(padded, tmp_path):
    acknowledged, chance = set(), random.Random(0)

    def churn(client):
        with suppress(ServerUnavailable):
            for turn in count():
                video = client.upload(padded(CHUNK_BYTES + 999))
                client.remove(video) if turn % 3 == 2 else acknowledged.add(video.video_id)

    for _ in range(4):
        with (
            doomed_server(data_dir=tmp_path / "store", store_only=True) as (address, kill),
            Client(address, retries=0) as client,
        ):
            listed = client.list()
            assert acknowledged <= {video.video_id for video in listed}
            assert all(next(client.frames(video, [0.5])).jpeg for video in listed)
            threading.Timer(chance.uniform(0.7, 1.2), kill).start()
            with ThreadPoolExecutor() as threads:
                list(threads.map(churn, [client] * 4))
    assert len(acknowledged) > 4


def test_a_server_sweeps_away_what_was_abandoned_and_only_that(padded, tmp_path):
    store = tmp_path / "store"
    with store_server(store) as client:
        video = client.upload(padded(200_000))
    litter = [
        store / "uploads" / f"{'a' * 32}.upload",
        store / "videos" / ("b" * 32),
        store / "videos/.removed-1",
    ]
    litter[0].touch()
    for folder in litter[1:]:
        shutil.copytree(store / "videos" / video.video_id, folder, ignore=shutil.ignore_patterns("*.json"))
    with store_server(store):
        wait_until(lambda: not litter[2].exists())
    assert [path.exists() for path in litter] == [True, True, False]
    for path in store.rglob("*"):
        os.utime(path, (0, time.time() - 25 * 3600))
    with store_server(store) as client:
        wait_until(lambda: not any(path.exists() for path in litter))
        assert client.list() == [video]
