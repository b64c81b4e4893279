"""What the page needs beside the SDK's methods."""

import asyncio
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from digvideo.apps.web.backend import Sdk
from digvideo.apps.web.errors import invalid
from digvideo.apps.web.exchange import large_body
from digvideo.apps.web.schemas import BINARY, body_of
from digvideo.sdk.report import Timeline, draw
from digvideo.sdk.subtitles import read_subtitles
from digvideo.wire.errors import InvalidRequest
from digvideo.wire.limits import MAX_SUBTITLE_BYTES
from digvideo.wire.replies import Transcript

routes = APIRouter(prefix="/api", tags=["Page"])


@routes.post("/timeline", response_class=HTMLResponse)
def timeline(given: Timeline) -> str:
    """The report's timeline alone, for a result of `add`, `ask` or `select`."""
    try:
        return draw(given)
    except (ArithmeticError, ValueError) as error:
        raise invalid(None, "the body must be a result of /api/add, /api/ask or /api/select") from error


@routes.put(
    "/videos/{video_id}/subtitles", status_code=204, openapi_extra=body_of("application/octet-stream", BINARY)
)
async def subtitles(
    request: Request, video_id: str, sdk: Sdk, name: Annotated[str, Query(max_length=1024)] = "subtitles"
) -> None:
    """Give a video the file of subtitles that is the body. A name like talk.fr.srt tells its language."""
    content = b"".join([piece async for piece in large_body(request, MAX_SUBTITLE_BYTES)])
    transcript = await asyncio.to_thread(_read, content, name)
    await sdk.add(await sdk.status(video_id), subtitles=transcript, method="uniform")  # which makes no track


def _read(content: bytes, name: str) -> Transcript:
    with TemporaryDirectory() as folder:
        path = Path(folder, "_" + re.sub(r"[^A-Za-z.-]", "_", name[-100:]))
        path.write_bytes(content)
        try:
            return read_subtitles(path)
        except InvalidRequest as error:
            raise InvalidRequest(name + str(error).removeprefix(str(path))) from error
