"""One request and its response. Its work ends when the caller hangs up, stalls or sends too much."""

import asyncio
from collections.abc import AsyncIterator

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from digvideo.apps.web.errors import Refusal
from digvideo.apps.web.events import EVENT_STREAM, event
from digvideo.wire.errors import ServerUnavailable
from digvideo.wire.limits import MAX_SUBTITLE_BYTES
from digvideo.wire.names import SHUTTING_DOWN

MAX_JSON_BYTES = 2 * MAX_SUBTITLE_BYTES
STALL_S = 60
HUNG_UP = 499  # as nginx logs it


class Exchange:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._inbox = asyncio.Queue[Message](1)
        self._declared_bytes, self._received_bytes = declared_bytes(Headers(scope=scope)), 0
        self._started = self._finished = self._has_all = self._is_events = False
        self.limit_bytes, self.status = MAX_JSON_BYTES, 500

    def start(self, app: ASGIApp) -> asyncio.Future[None]:
        self._scope["exchange"] = self
        return asyncio.ensure_future(app(self._scope, self._take, self._give))

    async def watch(self, work: asyncio.Future[None]) -> None:
        """Raises what the work raised."""
        listener = asyncio.create_task(self._listen(work))
        try:
            await work
        except asyncio.CancelledError:
            if self.status != HUNG_UP:
                raise ServerUnavailable(SHUTTING_DOWN) from None
        finally:
            listener.cancel()

    async def refuse(self, refusal: Refusal) -> None:
        if not self._started:
            await refusal.response()(self._scope, self._receive, self._send)
        elif self._is_events and not self._finished:  # a clip breaks off, so nobody takes it for whole
            await self._send({"type": "http.response.body", "body": event(refusal.failure)})
        self.status = refusal.status_code

    async def _listen(self, work: asyncio.Future[None]) -> None:
        """ASGI tells of a hang-up only to one who is reading."""
        while (message := await self._receive())["type"] == "http.request":
            await self._inbox.put(message)
        if not self._finished:
            self.status = HUNG_UP
            work.cancel()

    async def _take(self) -> Message:
        try:
            async with asyncio.timeout(None if self._has_all else STALL_S):
                message = await self._inbox.get()
        except TimeoutError:
            raise Refusal(408, "stalled", f"none of the body came for {STALL_S} s") from None
        self._has_all = not message.get("more_body")
        self._received_bytes += len(message["body"])
        check_size(max(self._declared_bytes, self._received_bytes), self.limit_bytes, "the body")
        return message

    async def _give(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._started, self.status = True, message["status"]
            self._is_events = Headers(raw=message["headers"]).get("content-type") == EVENT_STREAM
            message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
        else:
            self._finished = not message.get("more_body")
        await self._send(message)


def large_body(request: Request, limit_bytes: int) -> AsyncIterator[bytes]:
    """For a route that does not hold its body in memory."""
    check_size(declared_bytes(request.headers), limit_bytes, "the body")
    request.scope["exchange"].limit_bytes = limit_bytes
    return request.stream()


def declared_bytes(headers: Headers) -> int:
    return int(headers.get("content-length", 0))


def check_size(size_bytes: int, limit_bytes: int, what: str) -> None:
    if size_bytes > limit_bytes:
        raise Refusal(413, "too_large", f"{what} is larger than the limit of {limit_bytes:,} bytes")
