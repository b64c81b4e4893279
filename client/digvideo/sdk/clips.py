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
from digvideo.wire.replies import Progress
from digvideo.wire.video_requests import Cut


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


def check_output(output: Path, video: object) -> None:
    if not output.parent.is_dir():
        raise InvalidRequest(f"output: there is no folder {str(output.parent)!r}")
    if output.exists() and not output.is_file():
        raise InvalidRequest(f"output: {str(output)!r} is not a file")
    # Unlike Path.exists, this also answers for a name that is too long.
    is_file = isinstance(video, str | os.PathLike) and os.path.exists(video)  # noqa: PTH110
    if is_file and output.exists() and output.samefile(video):  # type: ignore[arg-type]
        raise InvalidRequest(f"output: {str(output)!r} is the video itself")


async def write_clip(pieces: AsyncGenerator[Piece], output: Path) -> None:
    """The file takes its name only once it is whole."""
    draft = output.with_name(f".digvideo-{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            async with aclosing(file_of(pieces)) as content:
                async for part in content:
                    file.write(part)
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
