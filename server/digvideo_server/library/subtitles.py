"""The subtitles that clients have sent for a video. Those that a user chose outrank those found beside it."""

from pathlib import Path

from pydantic import TypeAdapter

from digvideo.wire.replies import Transcript
from digvideo.wire.video_requests import Subtitle
from digvideo_server.core.files import stamp_of, write_whole
from digvideo_server.library.videos import StoredVideo

_NAMES = {True: "chosen-subtitles.json", False: "found-subtitles.json"}
_JSON = TypeAdapter(list[Transcript])


def keep(video: StoredVideo, request: Subtitle) -> None:
    path, content = video.folder / _NAMES[request.chosen], _JSON.dump_json(request.files)
    if not (path.exists() and path.read_bytes() == content):
        write_whole(path, content)


def load(folder: Path) -> bytes:
    return path.read_bytes() if (path := _file_in(folder)) else b""


def stamp(folder: Path) -> str:
    """It changes when what `load` gives does."""
    return stamp_of(path) if (path := _file_in(folder)) else ""


def parse(content: bytes) -> list[Transcript]:
    return _JSON.validate_json(content) if content else []


def _file_in(folder: Path) -> Path | None:
    return next((path for name in _NAMES.values() if (path := folder / name).exists()), None)
