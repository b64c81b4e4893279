"""Decoding happens in worker processes, so that a hang or a crash costs only its own request.

The usual pools do not fit: concurrent.futures' cannot kill one worker, and anyio's ends with the
event loop's first task, which inside Triton is merely the first request.
"""

import asyncio
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar, cast

from digvideo.errors import UnreadableVideo
from digvideo_server.config import CORES

T = TypeVar("T")
WORKERS = min(CORES, 8)


class _Worker:
    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()])

    def run(self, job: Callable[[], Any]) -> Any:
        self._pipe.send(job)
        return self._pipe.recv()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


_slots = asyncio.Semaphore(WORKERS)
_idle: list[_Worker] = []


async def in_worker(job: Callable[[], T], limit_s: float) -> T:
    async with _slots:
        _idle[:] = [worker for worker in _idle if worker.process.poll() is None]
        worker = _idle.pop() if _idle else _Worker()
        try:
            outcome = await asyncio.wait_for(asyncio.to_thread(worker.run, job), limit_s)
        except BaseException as error:  # cancellation too: the worker would go on with a job nobody wants
            worker.kill()
            if isinstance(error, TimeoutError):
                raise UnreadableVideo(f"the decoder did not finish within {limit_s:.0f} s") from error
            if isinstance(error, EOFError | ConnectionError):
                raise UnreadableVideo("the decoder crashed on this video") from error
            raise
        _idle.append(worker)
    if isinstance(outcome, Exception):
        raise outcome
    return cast(T, outcome)


def _work(pipe: Connection) -> None:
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
    _work(Connection(int(sys.argv[1])))
