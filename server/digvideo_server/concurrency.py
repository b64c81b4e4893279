"""Run many calls with only a few in flight."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
Report = Callable[[str, int, int], None]  # stage, done, total


async def map_bounded(
    function: Callable[[T], Awaitable[R]],
    items: Sequence[T],
    limit: int,
    on_done: Callable[[int, int], None] = lambda done, total: None,
) -> list[R]:
    """The results, in order. The first failure cancels the other calls and is raised as it is."""
    results: dict[int, R] = {}
    waiting = enumerate(items)

    async def work() -> None:
        for position, item in waiting:
            results[position] = await function(item)
            on_done(len(results), len(items))

    on_done(0, len(items))
    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(limit, len(items))):
                workers.create_task(work())
    except ExceptionGroup as failures:
        first = failures.exceptions[0]
        raise first from first.__cause__
    return [results[position] for position in range(len(items))]
