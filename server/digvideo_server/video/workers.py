"""Decoding happens in worker processes, so that a hang or a crash costs only its own request.

The usual pools do not fit: concurrent.futures' cannot kill one worker, and anyio's ends with the
event loop's first task, which inside Triton is merely the first request.
"""

import asyncio
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any, TypeVar, cast

from digvideo.errors import UnreadableVideo
from digvideo_server.concurrency import yield_to_questions
from digvideo_server.config import CORES

T = TypeVar("T")
WORKERS = min(CORES, 8)


class _Pipe:
    """Unpickles as it reads. multiprocessing's would first gather a chunk's pictures in several copies."""

    def __init__(self, end: socket.socket) -> None:
        self._socket, self._file = end, end.makefile("rb")

    def send(self, message: object) -> None:
        self._socket.sendall(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def recv(self) -> Any:
        return pickle.load(self._file)


class _Worker:
    def __init__(self, background: bool) -> None:
        ours, theirs = socket.socketpair()
        self._pipe = _Pipe(ours)
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        if background:
            yield_to_questions(self.process.pid)

    def run(self, job: Callable[[], Any]) -> Any:
        self._pipe.send(job)
        return self._pipe.recv()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Pool:
    def __init__(self, background: bool) -> None:
        self._background = background
        self._slots = asyncio.Semaphore(WORKERS)
        self._threads = ThreadPoolExecutor(2 * WORKERS)  # one may still wait on a worker that was killed
        self._idle: list[_Worker] = []

    def warm_up(self, count: int = WORKERS) -> None:
        self._idle += [_Worker(self._background) for _ in range(count)]

    async def run(self, job: Callable[[], T], limit_s: float) -> T:
        async with self._slots:
            self._idle = [worker for worker in self._idle if worker.process.poll() is None]
            worker = self._idle.pop() if self._idle else _Worker(self._background)
            try:
                running = asyncio.get_running_loop().run_in_executor(self._threads, worker.run, job)
                outcome = await asyncio.wait_for(running, limit_s)
            except BaseException as error:  # cancellation too: it would go on with a job nobody wants
                worker.kill()
                if isinstance(error, TimeoutError):
                    raise UnreadableVideo(f"the decoder did not finish within {limit_s:.0f} s") from error
                if isinstance(error, EOFError | ConnectionError | pickle.UnpicklingError):
                    raise UnreadableVideo("the decoder crashed on this video") from error
                raise
            self._idle.append(worker)
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)


# Apart, so that the few frames of a question never queue behind minutes of indexing.
QUICK, INDEXING = Pool(background=False), Pool(background=True)


def _work(pipe: _Pipe) -> None:
    while True:
        try:
            job = pipe.recv()
        except EOFError:  # the server has gone
            return
        try:
            pipe.send(job())
        except Exception as error:
            pipe.send(error)


if __name__ == "__main__":
    import_module("digvideo_server.video.file")  # now, and not while the first job waits
    _work(_Pipe(socket.socket(fileno=int(sys.argv[1]))))
