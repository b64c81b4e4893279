"""Whether a user named a file or a video id, and which files a client may read."""

import os
from collections.abc import Sequence
from pathlib import Path

from digvideo.wire.errors import InvalidRequest, VideoNotFound
from digvideo.wire.video_id import is_id

type File = str | os.PathLike[str]


def names_id(video: str) -> bool:
    return is_id(video) and not Path(video).exists()


def existing_file(file: File) -> Path:
    # Unlike Path.is_file, this also answers for a name that is too long or out of reach.
    if not os.path.isfile(file):  # noqa: PTH113
        raise VideoNotFound(f"{os.fspath(file)!r} is neither a file nor a video id")
    return Path(file)


class LocalFiles:
    """All of them, none, or those under some folders."""

    def __init__(self, allowed: bool | Sequence[File]) -> None:
        if isinstance(allowed, str | os.PathLike):
            raise InvalidRequest("local_paths: give True, False or a list of folders")
        self.all = allowed is True
        self._folders = [] if isinstance(allowed, bool) else [Path(folder).resolve() for folder in allowed]

    def allows(self, file: File) -> bool:
        """A link counts as what it leads to."""
        if self.all or not self._folders or "\0" in os.fspath(file):
            return self.all
        return any(map(Path(os.path.realpath(file)).is_relative_to, self._folders))

    def checked(self, file: File, argument: str, otherwise: str) -> Path:
        """The refusal is the same whether or not there is such a file."""
        if self.allows(file):
            return Path(file)
        where = f" outside {', '.join(map(str, self._folders))}" if self._folders else ""
        raise InvalidRequest(f"{argument}: give {otherwise}; paths are not taken{where}")
