"""Files on their way into the store."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

from digvideo import limits
from digvideo.errors import InvalidRequest
from digvideo.video_id import is_id

_ABANDONED_AFTER_S = 24 * 3600


class Uploads:
    def __init__(self, root: Path) -> None:
        self._folder = root / "uploads"
        self._folder.mkdir(exist_ok=True)

    def begin(self) -> str:
        for path in self._folder.glob("*.upload"):
            with suppress(FileNotFoundError):  # another request has just finished it
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                    path.unlink()
        upload_id = secrets.token_hex(16)
        (self._folder / f"{upload_id}.upload").touch()
        return upload_id

    def write(self, upload_id: str, offset: int, data: bytes) -> None:
        limits.check_size(offset + len(data))
        with self.path(upload_id).open("r+b") as file:
            if offset > (size := file.seek(0, 2)):
                raise InvalidRequest(f"offset {offset} leaves a gap: the upload has {size} bytes")
            file.seek(offset)
            file.write(data)

    def path(self, upload_id: str) -> Path:
        path = self._folder / f"{upload_id}.upload"
        if not is_id(upload_id) or not path.exists():
            raise InvalidRequest(f"there is no upload {upload_id[:80]!r}")
        return path
