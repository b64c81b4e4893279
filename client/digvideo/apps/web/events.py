"""Server-sent events."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress

from pydantic import BaseModel
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

EVENT_STREAM = "text/event-stream"
_PULSE_S = 5
_HEADERS = {"content-type": EVENT_STREAM, "cache-control": "no-cache", "x-accel-buffering": "no"}

type Emit = Callable[[bytes], None]


def event(data: BaseModel) -> bytes:
    return f"data: {data.model_dump_json()}\n\n".encode()


class Events(Response):
    """What some work emits. Silence is filled with comments, so that no proxy or client gives up.

    The headers wait for the first of either, so that an early failure still gets its status code.
    """

    def __init__(self, work: Callable[[Emit], Coroutine[None, None, None]]) -> None:
        self._work, self.status_code, self.background = work, 200, None
        self.init_headers(_HEADERS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        queue, started = asyncio.Queue[bytes](), False
        work = asyncio.create_task(self._work(queue.put_nowait))
        work.add_done_callback(lambda _: queue.put_nowait(b""))
        try:
            while piece := await _next_or_pulse(queue):
                if not started:
                    await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
                    started = True
                await send({"type": "http.response.body", "body": piece, "more_body": True})
        finally:
            work.cancel()
            await asyncio.wait([work])  # while it clears up
        work.result()
        await send({"type": "http.response.body"})


async def _next_or_pulse(queue: asyncio.Queue[bytes]) -> bytes:
    with suppress(TimeoutError):
        return await asyncio.wait_for(queue.get(), _PULSE_S)
    return b": working\n\n"
