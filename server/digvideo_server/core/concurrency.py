"""Bounds on what runs at once."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

import loky

CORES: int = loky.cpu_count()  # unlike os.process_cpu_count, it knows a container's CPU limit
Report = Callable[[str, int, int], None]  # stage, done, total


def yield_to_questions(pid: int = 0) -> None:
    """Lower the priority of a process or, by default, of this thread. It keeps a sixth of a busy core."""
    os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, 0) + 7)


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """The first failure cancels the other tasks and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as failures:
        first = failures.exceptions[0]
        raise first from first.__cause__


@asynccontextmanager
async def repeating(check: Callable[[], object], every_s: float) -> AsyncIterator[None]:
    """Calls `check` again and again. What it raises ends the block."""

    async def repeat() -> None:
        while True:
            await asyncio.sleep(every_s)
            check()

    async with task_group() as group:
        repeats = group.create_task(repeat())
        yield
        repeats.cancel()


async def map_bounded[T, R](
    function: Callable[[T], Awaitable[R]],
    items: Sequence[T],
    limit: int,
    on_done: Callable[[int, int], None] = lambda done, total: None,
) -> list[R]:
    """The results, in order."""
    results: dict[int, R] = {}
    waiting = enumerate(items)

    async def work() -> None:
        for position, item in waiting:
            results[position] = await function(item)
            on_done(len(results), len(items))

    on_done(0, len(items))
    async with task_group() as workers:
        for _ in range(min(limit, len(items))):
            workers.create_task(work())
    return [results[position] for position in range(len(items))]


class KeyedGate:
    """Admits the holders of at most `limit` keys at a time, in order of arrival."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._inside: Counter[str] = Counter()
        self._turn = asyncio.Lock()  # first come, first served: a busy key cannot keep the others out
        self._left = asyncio.Event()

    @asynccontextmanager
    async def enter(self, key: str) -> AsyncIterator[None]:
        async with self._turn:
            while key not in self._inside and len(self._inside) >= self._limit:
                self._left.clear()
                await self._left.wait()
            self._inside[key] += 1
        try:
            yield
        finally:
            self._inside -= Counter([key])
            self._left.set()


class IdleTimer:
    """Calls back once nothing has held it for so long."""

    def __init__(self, idle_s: float, on_idle: Callable[[], None]) -> None:
        self._idle_s, self._on_idle, self._holders = idle_s, on_idle, 0
        self._timer: asyncio.TimerHandle | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        if self._timer:
            self._timer.cancel()
        self._holders += 1
        try:
            yield
        finally:
            self._holders -= 1
            if not self._holders:
                self._timer = asyncio.get_running_loop().call_later(self._idle_s, self._on_idle)
