"""A video's clips, and the pieces that a browser plays."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response
from starlette.types import Receive, Scope, Send

from digvideo.apps.web.backend import Sdk
from digvideo.apps.web.schemas import Timed
from digvideo.sdk.mp4 import file_of, fragment_of, media_type_of
from digvideo.wire.pieces import Join

routes = APIRouter(prefix="/videos/{video_id}")
_MP4: Any = {"response_class": Response, "responses": {200: {"content": {"video/mp4": {}}}}}


class Span(Timed):
    start_s: float
    end_s: float


class Place(Timed):
    start_s: float
    join: str | None = None


class _Download(Response):
    """Starlette's own stream would wait for a hang-up, which the exchange does already."""

    def __init__(self, first: bytes, rest: AsyncGenerator[bytes], name: str) -> None:
        self._first, self._rest, self.status_code, self.background = first, rest, 200, None
        self.init_headers(
            {"content-type": "video/mp4", "content-disposition": f'attachment; filename="{name}"'}
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._rest):
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await send({"type": "http.response.body", "body": self._first, "more_body": True})
            async for part in self._rest:
                await send({"type": "http.response.body", "body": part, "more_body": True})
        await send({"type": "http.response.body"})


@routes.get("/clip", **_MP4)
async def clip(video_id: str, given: Annotated[Span, Query()], sdk: Sdk) -> Response:
    """A span of the video as an MP4 file, which is sent as it is made."""
    content = file_of(sdk.pieces(video_id, **dict(given)))
    first = await anext(content)  # so that an early failure still gets its status code
    return _Download(first, content, f"clip-{given.start_s:g}-{given.end_s:g}.mp4")


@routes.get("/pieces", **_MP4)
async def pieces(video_id: str, given: Annotated[Place, Query()], sdk: Sdk) -> Response:
    """A few seconds as a fragmented MP4, to play. The header `digvideo-next` has the next one's query."""
    join = None if given.join is None else Join.checked(given.join)
    async with aclosing(sdk.pieces(video_id, given.start_s, join=join, timeout_s=given.timeout_s)) as all_:
        piece = await anext(all_)
    headers = {"content-type": media_type_of(piece)}
    if piece.join:
        headers["digvideo-next"] = urlencode({"start_s": piece.end_s, "join": piece.join.model_dump_json()})
    return Response(fragment_of(piece), headers=headers)
