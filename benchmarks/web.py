"""What the HTTP API costs beside the SDK, on one `digvideo serve`. They take turns, under the same load."""

import argparse
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from openai import OpenAI

from digvideo import Client
from harness import timed, write_one_second

QUESTIONS = {
    "with default settings": ("What colour are the eyes of the cat?", {}),
    "of the quickest kind": ("What colour is the saucer at 1:22?", {"frames": 1}),
}


@contextmanager
def serving(data_dir):
    with ExitStack() as probes:
        ports = {
            name: probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for name in ("grpc", "http", "metrics", "web")
        }
    options = [f"--data-dir={data_dir}", *(f"--{name}-port={port}" for name, port in ports.items())]
    with (
        (log := data_dir.with_suffix(".log")).open("w") as output,
        subprocess.Popen([sys.executable, "-m", "digvideo", "serve", *options], stderr=output) as process,
    ):
        try:
            while "Ready" not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.5)
            ai = OpenAI(base_url=f"http://127.0.0.1:{ports['web']}/v1", api_key="EMPTY")
            with Client(f"127.0.0.1:{ports['grpc']}") as client, ai:
                yield client, ai, process.pid
        finally:
            process.terminate()


def in_turns(ways, rounds):
    """Each way's median seconds. The order turns round, and a first round warms the caches."""
    times_s, order = {name: [] for name in ways}, list(ways)
    for _ in range(1 + rounds):
        for name in (order := order[1:] + order[:1]):
            times_s[name].append(ways[name]())
    return {name: median(each[1:]) for name, each in times_s.items()}


def question(client, ai, video, text, settings, rounds):
    content = [{"type": "video_url", "video_url": {"url": video.video_id}}, {"type": "text", "text": text}]
    asked = {"model": "digvideo", "messages": [{"role": "user", "content": content}]}
    create = partial(ai.chat.completions.create, **asked, extra_body={"settings": settings})
    ways = {
        "SDK": lambda: client.ask(video, text, **settings),
        "HTTP": create,
        "HTTP, streamed": lambda: list(create(stream=True)),
    }
    times_s = in_turns({name: lambda way=way: timed(way)[0] for name, way in ways.items()}, rounds)
    for name, took_s in times_s.items():
        print(f"  {name}: {1000 * took_s:.0f} ms, {took_s / times_s['SDK']:.3f}x")


def upload(client, ai, path, size_mb):
    def once(send):
        with path.open("r+b") as file:  # new content, which neither side knows
            file.seek(-8, os.SEEK_END)
            file.write(os.urandom(8))
        took_s, video_id = timed(send)
        client.remove(video_id)
        return took_s

    def as_a_file():
        with path.open("rb") as file:
            return ai.files.create(file=file, purpose="user_data").id

    with path.open("ab") as file:
        file.write(bytes(4) + b"free")  # a box that runs to the end, and that MP4 readers pass over
        file.writelines(os.urandom(10**6) for _ in range(size_mb))
    ways = {"SDK": lambda: client.upload(path).video_id, "/v1/files": as_a_file}
    times_s = in_turns({name: partial(once, way) for name, way in ways.items()}, rounds=5)
    for name, took_s in times_s.items():
        print(f"  {name}: {size_mb / took_s:.0f} MB/s, {times_s['SDK'] / took_s:.2f}x")


def peak_mb(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 10**6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--upload-mb", type=int, default=500)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder, "store")) as (client, ai, pid):
        video = client.make_demo()
        for kind, (text, settings) in QUESTIONS.items():
            print(f"a repeated question {kind}")
            question(client, ai, video, text, settings, given.rounds)
        print(f"an upload of {given.upload_mb} MB")
        before_mb = peak_mb(pid)
        upload(client, ai, write_one_second(Path(folder, "padded.mp4")), given.upload_mb)
        print(f"peak memory of the web process: {before_mb:.0f} MB before, {peak_mb(pid):.0f} MB after")
