"""The two ways to wait. All of the SDK is written once, as coroutines over one of them.

Under `Blocking` no coroutine ever suspends, so `Client` runs it to its end on the caller's own thread,
with no event loop. That also works inside a notebook, where a loop is already running.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any, cast

import grpc
lazy from anyio.from_thread import start_blocking_portal


class Asyncio:
    grpc = grpc.aio

    async def sleep(self, delay_s: float) -> None:
        await asyncio.sleep(delay_s)

    async def result(self, call: Any) -> Any:
        return await call

    def responses(self, stream: Any) -> AsyncIterator[Any]:
        return cast(AsyncIterator[Any], aiter(stream))

    async def read(self, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        while chunk := await asyncio.to_thread(next, chunks, b""):
            yield chunk

    async def on_a_loop[T](self, work: Callable[[], Awaitable[T]]) -> T:
        """For work that is written for asyncio alone, as a download is."""
        return await work()


class Blocking(Asyncio):
    grpc = grpc

    async def sleep(self, delay_s: float) -> None:
        time.sleep(delay_s)

    async def result(self, call: Any) -> Any:
        return call

    async def responses(self, stream: Any) -> AsyncIterator[Any]:
        for response in stream:
            yield response

    def read(self, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        return self.responses(chunks)

    async def on_a_loop[T](self, work: Callable[[], Awaitable[T]]) -> T:
        with start_blocking_portal() as portal:  # a loop in another thread; Ctrl-C cancels its work
            return portal.call(work)


def finish[T](work: Awaitable[T]) -> T:
    """The result of work that waits only through `Blocking`."""
    try:
        next(work.__await__())
    except StopIteration as end:
        return cast(T, end.value)
    raise RuntimeError("a blocking call tried to wait on an event loop")
