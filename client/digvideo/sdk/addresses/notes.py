"""Which video an address last gave. It is kept in the cache folder, so that other processes know it too."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from digvideo.sdk.addresses.spelling import fingerprint
from digvideo.sdk.call import Call
from digvideo.wire.errors import StoreFull
from digvideo.wire.paths import private_cache

_POLL_S = 0.05


class Version(BaseModel):
    """What a response's headers say of its content. What they leave out is empty."""

    place: str  # a digest of where the redirects led
    etag: str
    modified: str
    size_bytes: int


class Note(BaseModel):
    video_id: str
    version: Version
    fetched_at: float = Field(default_factory=time.time)  # tells two fetches of the same content apart


class NoteFile:
    def __init__(self, address: str) -> None:
        try:
            self.folder = private_cache("addresses")
        except OSError as error:
            raise StoreFull(
                f"fetching needs a cache folder to write in; set DIGVIDEO_CACHE_DIR ({error.strerror})"
            ) from error
        self._path = self.folder / fingerprint(address)

    def get(self) -> Note | None:
        with suppress(OSError, ValueError):  # none, or one that is half written
            return Note.model_validate_json(self._path.read_bytes())
        return None

    def set(self, note: Note) -> None:
        self._path.write_text(note.model_dump_json(), "utf-8")

    @asynccontextmanager
    async def locked(self, call: Call) -> AsyncIterator[None]:
        """Against other tasks, threads and processes. Polled, so that a wait can be cancelled or run out."""
        lock = FileLock(path := self._path.with_suffix(".lock"), blocking=False)
        while not lock.is_locked:
            try:
                lock.acquire()
            except Timeout:
                await call.sleep(_POLL_S)
        try:
            yield
        finally:
            with suppress(OSError):  # or each address that ever failed would leave a file
                path.unlink()
            lock.release()
