"""A video's clips, and the pieces that a browser plays."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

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


@routes.get("/clip", **_MP4)
async def clip(video_id: str, given: Annotated[Span, Query()], sdk: Sdk) -> Response:
    """A span of the video as an MP4 file, which is sent as it is made."""
    content = file_of(sdk.pieces(video_id, **dict(given)))
    first = await anext(content)  # so that an early failure still gets its status code

    async def whole() -> AsyncGenerator[bytes]:
        yield first
        async for part in content:
            yield part

    saved = f'attachment; filename="clip-{given.start_s:g}-{given.end_s:g}.mp4"'
    return StreamingResponse(whole(), headers={"content-disposition": saved}, media_type="video/mp4")


@routes.get("/pieces", **_MP4)
async def pieces(video_id: str, given: Annotated[Place, Query()], sdk: Sdk) -> Response:
    """A few seconds as a fragmented MP4, to play. The header `digvideo-next` has the next one's query."""
    join = None if given.join is None else Join.checked(given.join)
    async with aclosing(sdk.pieces(video_id, given.start_s, join=join, timeout_s=given.timeout_s)) as made:
        piece = await anext(made)
    headers = {"content-type": media_type_of(piece)}
    if piece.join:
        headers["digvideo-next"] = urlencode({"start_s": piece.end_s, "join": piece.join.model_dump_json()})
    return Response(fragment_of(piece), headers=headers)
