"""The requests that one SDK call makes: one deadline for them all, and retries where they are safe."""

import json
import random
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing
from itertools import count
from pathlib import Path

from digvideo.actions import Action
from digvideo.errors import (
    DeadlineExceeded,
    DigvideoError,
    InvalidRequest,
    ServerBusy,
    ServerUnavailable,
    UnreadableVideo,
)
from digvideo.transport import Input, Transport
from digvideo.video_id import chunks
from digvideo.wire import Progress, Reply, Selection, Token

_FIRST_DELAY_S, _LONGEST_DELAY_S = 0.25, 8
_LONGEST_TIMEOUT_S = 10**7


class Exchange:
    def __init__(
        self,
        transport: Transport,
        timeout_s: float | None,
        retries: int,
        on_progress: Callable[[Progress], None],
    ) -> None:
        if timeout_s is not None and not timeout_s > 0:
            raise InvalidRequest(f"timeout_s: must be above 0 (got {timeout_s})")
        self._transport, self._retries, self.on_progress = transport, retries, on_progress
        self._timeout_s, self._started = timeout_s, time.monotonic()

    async def act[R: Reply](self, action: Action, reply: type[R], **inputs: Input) -> R:
        inputs |= {
            "action": action.action,
            "arguments": action.model_dump_json(exclude_defaults=True),
            "progress": True,
        }
        return await self.call("videos", reply, inputs, action.repeatable)

    async def call[R: Reply](
        self, model: str, reply: type[R], inputs: Mapping[str, Input], repeatable: bool = True
    ) -> R:
        async with aclosing(self.events(model, reply, inputs, repeatable)) as events:
            (result,) = [event async for event in events if not isinstance(event, Progress | Token)]
        return result

    async def events[R: Reply](
        self, model: str, reply: type[R], inputs: Mapping[str, Input], repeatable: bool = True
    ) -> AsyncGenerator[Progress | Token | R]:
        request_id = secrets.token_hex(8)
        for attempt in count():
            try:
                async with aclosing(self._attempt(model, reply, inputs, request_id)) as events:
                    async for event in events:
                        repeatable &= not isinstance(event, Token)  # the caller would get the text twice
                        yield event
                return
            except DigvideoError as error:
                error.request_id = request_id
                safe = isinstance(error, ServerBusy) or (error.retryable and repeatable)
                delay_s = min(_FIRST_DELAY_S * 2 ** min(attempt, 16), _LONGEST_DELAY_S) * random.uniform(
                    0.5, 1
                )
                if not safe or attempt >= self._retries or delay_s >= (self._left_s() or _LONGEST_TIMEOUT_S):
                    raise
            await self._transport.wait.sleep(delay_s)

    async def read(self, path: Path, stage: str, offset: int = 0) -> AsyncIterator[bytes]:
        try:
            size_bytes = path.stat().st_size
            async for chunk in self._transport.wait.read(chunks(path, offset)):
                self._left_s()
                yield chunk
                offset += len(chunk)
                self.on_progress(Progress(stage=stage, done=offset, total=size_bytes))
        except OSError as error:
            raise UnreadableVideo(f"cannot read {str(path)!r}: {error.strerror}") from error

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
                    result = reply.model_validate_json(message)
        if result is None:
            raise ServerUnavailable(f"the server at {self._transport.endpoint.address} sent no reply")
        if isinstance(result, Selection):
            result._origin.endpoint = self._transport.endpoint
        yield result

    def _left_s(self) -> float | None:
        if self._timeout_s is None:
            return None
        if (left_s := self._timeout_s - (time.monotonic() - self._started)) <= 0:
            raise DeadlineExceeded(f"the call did not finish within {self._timeout_s} s")
        return min(left_s, _LONGEST_TIMEOUT_S)
