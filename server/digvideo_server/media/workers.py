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
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from multiprocessing.connection import wait
from typing import Any, cast

from digvideo.wire.errors import DigvideoError, ServerError, UnreadableVideo
from digvideo_server.core import memory
from digvideo_server.core.concurrency import CORES, yield_to_questions
from digvideo_server.media import bookmarks
from digvideo_server.media.shelves import pack, shelves

WORKERS, INDEXERS = min(CORES, 8), min(CORES, 32)
_TIDY_EVERY_S = 2
_CRASHES = {signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP}


class _Pipe:
    """Unpickles as it reads. multiprocessing's would first gather a message in several copies."""

    def __init__(self, end: socket.socket) -> None:
        self._socket, self._file = end, end.makefile("rb")

    def send(self, message: object) -> None:
        self._socket.sendall(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def recv(self) -> Any:
        return pickle.load(self._file)


class _Process:
    def __init__(self, background: bool, threads: int) -> None:
        pairs = [socket.socketpair() for _ in range(threads)]
        self._pipes = [_Pipe(ours) for ours, _ in pairs]
        with ExitStack() as stack:
            theirs = [shelves().file, *(stack.enter_context(end).fileno() for _, end in pairs)]
            command = [sys.executable, "-P", "-m", __name__, *map(str, theirs)]
            self._popen = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=theirs)
        if background:
            yield_to_questions(self._popen.pid)

    def is_alive(self) -> bool:
        return self._popen.poll() is None

    def run(self, job: Callable[[], Any], thread: int) -> Any:
        shelf = shelves().lend()
        try:
            self._pipes[thread].send((job, shelf))
            packed = self._pipes[thread].recv()
        except (EOFError, ConnectionError, pickle.UnpicklingError) as error:
            status = self._popen.wait()
            shelves().take_back(shelf)
            raise _cause_of_end(status) from error
        return shelves().unpack(packed, shelf)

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
    process: int  # its number in the pool
    thread: int
    jobs: int = 0  # running or waiting
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Pool:
    def __init__(self, background: bool, processes: int = WORKERS, threads: int = 1) -> None:
        """A worker is one thread of a process. To end one job ends those of its process's other threads."""
        self._start = partial(_Process, background, threads)
        self._processes: dict[int, _Process] = {}
        self._workers = [
            _Worker(process, thread) for process in range(processes) for thread in range(threads)
        ]
        self._slots = asyncio.Semaphore(len(self._workers))
        self._threads = ThreadPoolExecutor(2 * len(self._workers))  # one may still wait on a killed worker

    def warm_up(self, count: int | None = None) -> None:
        for worker in self._workers[:count]:
            self._process_of(worker)

    def idlest(self) -> int:
        """A lane in which a job starts soonest. Another gets ready meanwhile, for when this one is killed."""

        def delay(lane: int) -> tuple[int, bool]:
            return (worker := self._workers[lane]).jobs, not self._is_alive(worker)

        lanes = sorted(range(len(self._workers)), key=delay)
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
                outcome = await self._outcome(worker, job, limit_s)
        finally:
            worker.jobs -= 1
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)

    async def _outcome(self, worker: _Worker, job: Callable[[], Any], limit_s: float) -> Any:
        process = self._process_of(worker)
        try:
            running = asyncio.get_running_loop().run_in_executor(
                self._threads, process.run, job, worker.thread
            )
            return await asyncio.wait_for(running, limit_s)
        except BaseException as error:  # cancellation too: it would go on with a job nobody wants
            process.kill()
            if isinstance(error, TimeoutError):
                raise ServerError(f"the decoder did not finish within {limit_s:.0f} s") from error
            raise

    def _process_of(self, worker: _Worker) -> _Process:
        if not self._is_alive(worker):
            self._processes[worker.process] = self._start()
        return self._processes[worker.process]

    def _is_alive(self, worker: _Worker) -> bool:
        return worker.process in self._processes and self._processes[worker.process].is_alive()


# Apart, so that the few frames of a question never queue behind minutes of indexing, nor behind clips.
QUICK, INDEXING, PIECES = (
    Pool(background=False),
    Pool(background=True, processes=INDEXERS),
    Pool(background=True),
)


def _end_with_the_server() -> None:
    """Its death closes our stdin. The kernel then sends SIGIO, which ends even a decoder that hangs."""
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)
    if wait([sys.stdin.fileno()], 0):  # it has died already
        sys.exit()


def _work(end: socket.socket, shelves_file: int) -> None:
    pipe = _Pipe(end)
    while True:
        bookmarks.drop_stale()
        if not wait([end], _TIDY_EVERY_S):
            memory.give_back()
            continue
        try:
            job, shelf = pipe.recv()
        except EOFError:  # the server has gone
            return
        try:
            pipe.send(pack(job(), shelves_file, shelf))
        except Exception as error:
            pipe.send(pack(error, shelves_file, None))


if __name__ == "__main__":
    _end_with_the_server()
    import_module("digvideo_server.media.pieces")  # now, and not while the first job waits
    file, *ends = map(int, sys.argv[1:])
    first, *others = (socket.socket(fileno=end) for end in ends)
    for other in others:
        threading.Thread(target=_work, args=[other, file], daemon=True).start()
    _work(first, file)
