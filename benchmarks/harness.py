"""What the benchmarks share: a fresh server, a watch on its memory, and a clock."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psutil

from digvideo import Client, local_server


@dataclass
class Bench:
    client: Client
    address: str
    data_dir: Path
    launcher: psutil.Process
    peak_gb: float = 0

    def processes(self):
        return [self.launcher, *self.launcher.children(recursive=True)]

    def resident_gb(self):
        """The sum of resident sizes, which counts a shared page once for each process that maps it."""
        return sum(process.memory_info().rss for process in self.processes()) / 1e9


@contextmanager
def fresh_server(instant=False, data_dir=None, **options):
    """A default server, by default with an empty store. Files are uploaded, as to a remote one."""
    stop, launcher = threading.Event(), [Path(__file__).with_name("instant.py")]
    with (
        mock.patch("digvideo.sdk.runtime.launcher.LAUNCHER", launcher) if instant else nullcontext(),
        tempfile.TemporaryDirectory() as empty,
        local_server(data_dir=(data_dir := Path(data_dir or empty)), **options) as server,
        Client(server.address) as client,
    ):
        bench = Bench(client, server.address, data_dir, psutil.Process(server.process.pid))
        watcher = threading.Thread(target=_watch, args=(bench, stop))
        watcher.start()
        try:
            yield bench
        finally:
            stop.set()
            watcher.join()


def _watch(bench, stop):
    while not stop.wait(0.5):
        with suppress(psutil.NoSuchProcess):
            bench.peak_gb = max(bench.peak_gb, bench.resident_gb())


def on_the_servers_python(*arguments):
    return subprocess.check_output(
        [sys.executable, "-m", "digvideo.sdk.runtime", *map(str, arguments)], text=True
    )


def write_one_second(path):
    code = "from digvideo_server.diagnostics.photos import *; write_video(sys.argv[1], [('moon', 1)])"
    on_the_servers_python("-c", code, path)
    return path


def timed(function, *arguments, **options):
    """Seconds, and the result."""
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def truth_of(video):
    """VIDEO.json: {"questions": [{"question", "options"}]}."""
    return json.loads(video.with_suffix(".json").read_text())
