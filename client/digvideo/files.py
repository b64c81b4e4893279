"""The files and folders that users name."""

import os
from pathlib import Path

import platformdirs

from digvideo.errors import VideoNotFound
from digvideo.video_id import is_id


def names_id(video: str) -> bool:
    return is_id(video) and not Path(video).exists()


def existing_file(file: str | os.PathLike[str]) -> Path:
    # Unlike Path.is_file, this also answers for a name that is too long or out of reach.
    if not os.path.isfile(file):  # noqa: PTH113
        raise VideoNotFound(f"{os.fspath(file)!r} is neither a file nor a video id")
    return Path(file)


def printable(path: str | Path) -> str:
    """A name as text that JSON can carry, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def cache_dir() -> Path:
    return Path(os.environ.get("DIGVIDEO_CACHE_DIR") or platformdirs.user_cache_dir("digvideo"))


def private_cache(name: str) -> Path:
    """A folder in the cache that other users cannot enter."""
    (folder := cache_dir().absolute() / name).mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder
