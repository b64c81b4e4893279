"""What the benchmarks share: a fresh server, and a watch on its memory."""

import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

from digvideo import Client, local_server


@dataclass
class Bench:
    client: Client
    peak_gb: float = 0


@contextmanager
def fresh_server():
    """A default server with an empty store. Files are uploaded to it, as they are to a remote one."""
    stop = threading.Event()
    with (
        tempfile.TemporaryDirectory() as data_dir,
        local_server(data_dir=data_dir) as server,
        Client(server.address) as client,
    ):
        bench = Bench(client)
        watcher = threading.Thread(target=_watch, args=(psutil.Process(server.process.pid), bench, stop))
        watcher.start()
        try:
            yield bench
        finally:
            stop.set()
            watcher.join()


def _watch(launcher, bench, stop):
    """The sum of resident sizes, which counts a shared page once for each process that maps it."""
    while not stop.wait(0.25):
        with suppress(psutil.NoSuchProcess):
            processes = [launcher, *launcher.children(recursive=True)]
            bench.peak_gb = max(bench.peak_gb, sum(p.memory_info().rss for p in processes) / 1e9)
