"""Decoding happens in worker processes, so that a hang or a crash costs only its own request.

The usual pools do not fit: concurrent.futures' cannot kill one worker, and anyio's ends with the
event loop's first task, which inside Triton is merely the first request.
"""

import asyncio
import fcntl
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module
from select import select
from typing import Any, cast

from digvideo.wire.errors import DigvideoError, ServerError, UnreadableVideo
from digvideo_server.core import memory
from digvideo_server.core.concurrency import CORES, yield_to_questions
from digvideo_server.media import bookmarks

WORKERS = min(CORES, 8)
_TIDY_EVERY_S = 2
_CRASHES = {signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP}


class _Pipe:
    """Unpickles as it reads. multiprocessing's would first gather a chunk's pictures in several copies."""

    def __init__(self, end: socket.socket) -> None:
        self._socket, self._file = end, end.makefile("rb")

    def send(self, message: object) -> None:
        self._socket.sendall(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def recv(self) -> Any:
        return pickle.load(self._file)


class _Process:
    def __init__(self, background: bool) -> None:
        ours, theirs = socket.socketpair()
        self._pipe = _Pipe(ours)
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            self._popen = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()])
        if background:
            yield_to_questions(self._popen.pid)

    def is_alive(self) -> bool:
        return self._popen.poll() is None

    def run(self, job: Callable[[], Any]) -> Any:
        try:
            self._pipe.send(job)
            return self._pipe.recv()
        except (EOFError, ConnectionError, pickle.UnpicklingError) as error:
            raise _cause_of_end(self._popen.wait()) from error

    def kill(self) -> None:
        self._popen.kill()
        self._popen.wait()


def _cause_of_end(status: int) -> DigvideoError:
    if -status in _CRASHES:
        return UnreadableVideo(f"the decoder crashed on this video ({signal.Signals(-status).name})")
    if status >= 0:
        return ServerError(f"a decode worker stopped with status {status}; the server's log says why")
    likely = ", perhaps for want of memory" if -status == signal.SIGKILL else ""
    return ServerError(f"a decode worker was killed from outside (signal {-status}){likely}; try again")


@dataclass
class _Worker:
    process: _Process | None = None
    jobs: int = 0  # running or waiting
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Pool:
    def __init__(self, background: bool) -> None:
        self._background = background
        self._slots = asyncio.Semaphore(WORKERS)
        self._threads = ThreadPoolExecutor(2 * WORKERS)  # one may still wait on a worker that was killed
        self._workers = [_Worker() for _ in range(WORKERS)]

    def warm_up(self, count: int = WORKERS) -> None:
        for worker in self._workers[:count]:
            self._process_of(worker)

    def idlest(self) -> int:
        """A lane in which a job starts soonest. Another gets ready meanwhile, for when this one is killed."""

        def wait(lane: int) -> tuple[int, bool]:
            return (worker := self._workers[lane]).jobs, not (worker.process and worker.process.is_alive())

        lanes = sorted(range(len(self._workers)), key=wait)
        for lane in lanes[:2]:
            self._process_of(self._workers[lane])
        return lanes[0]

    async def run[T](self, job: Callable[[], T], limit_s: float, lane: int | None = None) -> T:
        """The jobs of a `lane` run in one process, in turn, so each finds what the last left in memory."""
        if lane is not None:
            return await self._run_on(self._workers[lane % len(self._workers)], job, limit_s)
        async with self._slots:
            return await self._run_on(min(self._workers, key=lambda worker: worker.jobs), job, limit_s)

    async def _run_on[T](self, worker: _Worker, job: Callable[[], T], limit_s: float) -> T:
        worker.jobs += 1
        try:
            async with worker.turn:
                outcome = await self._outcome(self._process_of(worker), job, limit_s)
        finally:
            worker.jobs -= 1
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)

    async def _outcome(self, process: _Process, job: Callable[[], Any], limit_s: float) -> Any:
        try:
            running = asyncio.get_running_loop().run_in_executor(self._threads, process.run, job)
            return await asyncio.wait_for(running, limit_s)
        except BaseException as error:  # cancellation too: it would go on with a job nobody wants
            process.kill()
            if isinstance(error, TimeoutError):
                raise ServerError(f"the decoder did not finish within {limit_s:.0f} s") from error
            raise

    def _process_of(self, worker: _Worker) -> _Process:
        if not (worker.process and worker.process.is_alive()):
            worker.process = _Process(self._background)
        return worker.process


# Apart, so that the few frames of a question never queue behind minutes of indexing, nor behind clips.
QUICK, INDEXING, PIECES = Pool(background=False), Pool(background=True), Pool(background=True)


def _end_with_the_server() -> None:
    """Its death closes our stdin. The kernel then sends SIGIO, which ends even a decoder that hangs."""
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)
    if select([sys.stdin], [], [], 0)[0]:  # it has died already
        sys.exit()


def _work(end: socket.socket) -> None:
    _end_with_the_server()
    import_module("digvideo_server.media.pieces")  # now, and not while the first job waits
    pipe = _Pipe(end)
    while True:
        bookmarks.drop_stale()
        if not select([end], [], [], _TIDY_EVERY_S)[0]:
            memory.give_back()
            continue
        try:
            job = pipe.recv()
        except EOFError:  # the server has gone
            return
        try:
            pipe.send(job())
        except Exception as error:
            pipe.send(error)


if __name__ == "__main__":
    _work(socket.socket(fileno=int(sys.argv[1])))
