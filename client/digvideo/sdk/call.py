"""The requests that one SDK call makes: one deadline for them all, and retries where they are safe."""

import asyncio
import json
import math
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing
from itertools import count
from pathlib import Path
from random import uniform
from typing import NamedTuple

from digvideo.sdk.transport import Input, Transport
from digvideo.wire.errors import (
    DeadlineExceeded,
    DigvideoError,
    InvalidRequest,
    ServerBusy,
    ServerUnavailable,
    UnreadableVideo,
)
from digvideo.wire.replies import Progress, Reply, Token
from digvideo.wire.video_id import chunks
from digvideo.wire.video_requests import VideoRequest

_FIRST_DELAY_S, _LONGEST_DELAY_S = 0.25, 8
_LONGEST_TIMEOUT_S = 10**7


class Policy(NamedTuple):
    """A client's own arguments, which docs/sdk.md describes."""

    timeout_s: float | None = None
    retries: int = 0
    patience_s: float = 0
    on_progress: Callable[[Progress], None] = lambda _: None


class Call:
    def __init__(self, transport: Transport, policy: Policy) -> None:
        if policy.timeout_s is not None and not policy.timeout_s > 0:
            raise InvalidRequest(f"timeout_s: must be above 0 (got {policy.timeout_s})")
        self._transport, self._policy, self._started = transport, policy, time.monotonic()
        self.on_progress = policy.on_progress

    async def act[R: Reply](self, request: VideoRequest, reply: type[R], **inputs: Input) -> R:
        inputs |= {"action": request.action, "arguments": request.model_dump_json(exclude_defaults=True)}
        return await self.result("videos", reply, inputs | {"progress": True}, request.repeatable)

    async def result[R: Reply](
        self, model: str, reply: type[R], inputs: Mapping[str, Input], repeatable: bool = True
    ) -> R:
        async with aclosing(self.events(model, reply, inputs, repeatable)) as events:
            (result,) = [event async for event in events if not isinstance(event, Progress | Token)]
        return result

    async def events[R: Reply](
        self, model: str, reply: type[R], inputs: Mapping[str, Input], repeatable: bool = True
    ) -> AsyncGenerator[Progress | Token | R]:
        policy, request_id, gone_since = self._policy, secrets.token_hex(8), math.inf
        for attempt in count():
            try:
                async with aclosing(self._attempt(model, reply, inputs, request_id)) as events:
                    async for event in events:
                        repeatable &= not isinstance(event, Token)  # the caller would get the text twice
                        yield event
                return
            except DigvideoError as error:
                error.request_id = request_id
                busy, now = isinstance(error, ServerBusy), time.monotonic()
                if not (busy or (error.retryable and repeatable)):
                    raise
                gone_since = math.inf if busy else min(gone_since, now)
                delay_s = min(_FIRST_DELAY_S * 2 ** min(attempt, 16), _LONGEST_DELAY_S) * uniform(0.5, 1)
                patience_s = policy.patience_s if self._transport.has_answered else 0
                if patience_s and now - gone_since < patience_s:
                    self._started = now + delay_s
                elif attempt >= policy.retries or delay_s >= (self._left_s() or math.inf):
                    raise
            await self._transport.io.sleep(delay_s)

    async def read(self, path: Path, stage: str, offset: int = 0) -> AsyncIterator[bytes]:
        try:
            async for chunk in self.counted(chunks(path, offset), stage, offset, path.stat().st_size):
                yield chunk
        except OSError as error:
            raise UnreadableVideo(f"cannot read {str(path)!r}: {error.strerror}") from error

    async def counted(
        self, pieces: Iterator[bytes], stage: str, done: int, total: int
    ) -> AsyncIterator[bytes]:
        async for piece in self._transport.io.read(pieces):
            self._left_s()
            yield piece
            self.on_progress(Progress(stage=stage, done=(done := done + len(piece)), total=total))

    async def sleep(self, delay_s: float) -> None:
        await self._transport.io.sleep(min(delay_s, self._left_s() or delay_s))

    async def on_a_loop[T](self, work: Callable[[], Awaitable[T]]) -> T:
        async def in_time() -> T:
            try:
                async with asyncio.timeout(self._left_s()):
                    return await work()
            except TimeoutError:
                raise self._too_late() from None

        return await self._transport.io.on_a_loop(in_time)

    async def _attempt[R: Reply](
        self, model: str, reply: type[R], inputs: Mapping[str, Input], request_id: str
    ) -> AsyncGenerator[Progress | Token | R]:
        result = None
        async with aclosing(self._transport.messages(model, inputs, request_id, self._left_s())) as messages:
            async for message in messages:
                if message.startswith(b'{"progress":'):
                    self.on_progress(step := Progress(**json.loads(message)["progress"]))
                    yield step
                elif message.startswith(b'{"token":'):
                    yield Token(**json.loads(message)["token"])
                else:
                    result = reply.model_validate_json(message, context=self._transport.endpoint)
        if result is None:
            raise ServerUnavailable(f"the server at {self._transport.endpoint.address} sent no reply")
        yield result

    def _left_s(self) -> float | None:
        if self._policy.timeout_s is None:
            return None
        if (left_s := self._policy.timeout_s - (time.monotonic() - self._started)) <= 0:
            raise self._too_late()
        return min(left_s, _LONGEST_TIMEOUT_S)

    def _too_late(self) -> DeadlineExceeded:
        return DeadlineExceeded(f"the call did not finish within {self._policy.timeout_s} s")
