"""Files that are read where they lie, and so can change under the server."""

from pathlib import Path
from typing import Self

from digvideo.errors import VideoNotFound
from digvideo.files import printable
from digvideo.video_id import id_of_file
from digvideo_server.config import Frozen
from digvideo_server.paths import NativePath
from digvideo_server.store.files import stamp_of


class Reference(Frozen):
    """A file outside the store, as it was when its id was computed."""

    path: NativePath
    size_bytes: int
    modified_ns: int

    @classmethod
    def to(cls, path: Path) -> Self:
        status = path.stat()
        return cls(path=path, size_bytes=status.st_size, modified_ns=status.st_mtime_ns)

    def stamp(self) -> str:
        """Finer than the reference. It also changes with the file's owner or mode, so it only casts doubt."""
        if not self.path.is_file() or self != self.to(self.path):
            raise self._changed()
        return stamp_of(self.path)

    def verify(self, video_id: str) -> str:
        """Read it all, and give the stamp under which it is this video."""
        stamp = self.stamp()
        if id_of_file(self.path) != video_id:
            raise self._changed()
        return stamp

    def check(self, stamp: str | None) -> None:
        if self.stamp() != stamp:
            raise self._changed()

    def _changed(self) -> VideoNotFound:
        return VideoNotFound(f"{printable(self.path)!r} has changed or gone; add the file again")
