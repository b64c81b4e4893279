"""Fetch a span of a video piece by piece, and write it as a file."""

import os
import secrets
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path

from digvideo.sdk.call import Call
from digvideo.sdk.mp4 import file_of
from digvideo.wire.errors import InvalidRequest
from digvideo.wire.pieces import Piece
from digvideo.wire.replies import Progress, Video
from digvideo.wire.video_id import id_of_file
from digvideo.wire.video_requests import Cut, Status


async def fetch_pieces(call: Call, cut: Cut) -> AsyncGenerator[Piece]:
    start_s = cut.start_s
    while True:
        piece = await call.act(cut, Piece)
        if cut.end_s is not None:
            total_s = (cut.end_s if piece.join else piece.end_s) - start_s
            call.on_progress(Progress(stage="clip", done=piece.end_s - start_s, total=total_s))
        yield piece
        if not piece.join:
            return
        cut = cut.model_copy(update={"start_s": piece.end_s, "join": piece.join})


def check_output(output: Path) -> None:
    if not output.parent.is_dir():
        raise InvalidRequest(f"output: there is no folder {str(output.parent)!r}")
    if not os.access(output.parent, os.W_OK):
        raise InvalidRequest(f"output: the folder {str(output.parent)!r} cannot be written to")
    if output.exists() and not output.is_file():
        raise InvalidRequest(f"output: {str(output)!r} is not a file")


async def _spare_the_video(call: Call, video_id: str, output: Path) -> None:
    """By content, since a video that is named by its id may be read from that very file."""
    size_bytes = (await call.act(Status(video_id=video_id), Video)).size_bytes
    if output.stat().st_size == size_bytes and id_of_file(output) == video_id:
        raise InvalidRequest(f"output: {str(output)!r} is the video itself")


async def write_clip(call: Call, cut: Cut, output: Path) -> None:
    """The file takes its name only once it is whole."""
    if output.exists():
        await _spare_the_video(call, cut.video_id, output)
    draft = output.with_name(f".digvideo-{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            async with aclosing(file_of(fetch_pieces(call, cut))) as content:
                async for part in content:
                    file.write(part)
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
