"""The SDK's progress as MCP's."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from itertools import count

from mcp.server.mcpserver import Context

from digvideo.wire.replies import Progress

_AT_MOST_EVERY_S = 0.25
_AT_LEAST_EVERY_S = 5  # hosts give up on a call that stays silent


@asynccontextmanager
async def reporting(context: Context) -> AsyncIterator[Callable[[Progress], None]]:
    """MCP's number must always rise, and stages have no common total. So it only counts the messages."""
    message, changed = "waiting for the server", asyncio.Event()

    def show(step: Progress) -> None:
        nonlocal message
        message = f"{step.stage}: {step.done / step.total:.0%}" if step.total else step.stage
        changed.set()

    async def report() -> None:
        for number in count(1):
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _AT_LEAST_EVERY_S)
            changed.clear()
            await context.report_progress(number, message=message)
            await asyncio.sleep(_AT_MOST_EVERY_S)

    task = asyncio.create_task(report())
    try:
        yield show
    finally:
        task.cancel()
