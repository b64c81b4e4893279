"""The SDK as the routes use it: it takes no path, and can store a video as its bytes arrive."""

import asyncio
import hashlib
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Annotated, Any, cast

from fastapi import Depends, Request

from digvideo.sdk.async_client import AsyncClient
from digvideo.sdk.call import Call
from digvideo.wire.errors import DigvideoError
from digvideo.wire.replies import Offered, Progress, Reply, Video
from digvideo.wire.video_id import CHUNK_BYTES, id_of
from digvideo.wire.video_requests import Commit, Offer, Remove, Write

_UPLOAD_RETRIES = 4
on_progress = ContextVar[Callable[[Progress], None]]("on_progress", default=lambda _: None)


class Backend(AsyncClient):
    def __init__(self, address: str, **options: Any) -> None:
        """It leaves retries to its callers, who thus learn at once of a busy server."""
        super().__init__(
            address, retries=0, local_paths=False, on_progress=lambda step: on_progress.get()(step), **options
        )

    async def store(self, content: AsyncIterator[bytes], size_bytes: int, name: Callable[[], str]) -> Video:
        """A size that is known is checked against the quota at once. The name is asked for at the end."""
        # The bytes cannot be had again, so one busy moment must not end it all.
        call = Call(self._transport, self._policy._replace(retries=_UPLOAD_RETRIES))
        upload_id, digest, offset = secrets.token_hex(16), hashlib.sha256(), 0
        try:
            await call.act(Offer(video_id=upload_id, name="", size_bytes=size_bytes), Offered)
            async for chunk in _in_chunks(content):
                await asyncio.to_thread(digest.update, chunk)
                await call.act(Write(upload_id=upload_id, offset=offset), Offered, data=chunk)
                offset += len(chunk)
            commit = {"upload_id": upload_id, "video_id": id_of(digest.hexdigest()), "name": name()}
            return await call.act(Commit.checked(commit), Video)
        except BaseException:
            with suppress(DigvideoError):  # nobody can go on with this upload
                await call.act(Remove(video_id=upload_id), Reply)
            raise


async def _in_chunks(content: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    pieces, size_bytes = list[bytes](), 0
    async for piece in content:
        pieces.append(piece)
        if (size_bytes := size_bytes + len(piece)) >= CHUNK_BYTES:
            yield b"".join(pieces)
            pieces, size_bytes = [], 0
    if size_bytes:
        yield b"".join(pieces)


async def _backend_of(request: Request) -> Backend:
    return cast(Backend, request.app.state.backend)


Sdk = Annotated[Backend, Depends(_backend_of)]
