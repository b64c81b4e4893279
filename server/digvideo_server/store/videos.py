"""The stored videos: copies, and references to files that lie elsewhere."""

import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from digvideo.errors import VideoNotFound
from digvideo.files import printable
from digvideo.video_id import is_id
from digvideo.wire import Video
from digvideo_server.config import Frozen
from digvideo_server.paths import NativePath
from digvideo_server.store.files import move_whole, read_arrays, write_arrays, write_whole
from digvideo_server.store.format import check_format
from digvideo_server.video.file import VideoFile
from digvideo_server.video.timeline import Timeline


class Reference(Frozen):
    """A file outside the store, as it was when its id was computed."""

    path: NativePath
    size_bytes: int
    modified_ns: int

    @classmethod
    def to(cls, path: Path) -> Self:
        status = path.stat()
        return cls(path=path, size_bytes=status.st_size, modified_ns=status.st_mtime_ns)

    def holds(self) -> bool:
        return self.path.is_file() and self == self.to(self.path)


class Record(Frozen):
    video: Video
    reference: Reference | None


@dataclass(frozen=True)
class StoredVideo:
    video: Video
    file: VideoFile
    folder: Path


class Store:
    def __init__(self, root: Path) -> None:
        check_format(root)
        self._videos = root / "videos"
        self._videos.mkdir(exist_ok=True)

    def put(self, video: Video, timeline: Timeline, source: Path | Reference) -> None:
        """Move an upload in, or refer to a file. Indexes that the same content already has are kept."""
        folder = self._folder(video.video_id)
        (folder / "indexes").mkdir(parents=True, exist_ok=True)
        write_arrays(folder / "timeline.npz", **vars(timeline))
        if isinstance(source, Path):
            move_whole(source, folder / "media")
        record = Record(video=video, reference=source if isinstance(source, Reference) else None)
        write_whole(folder / "video.json", record.model_dump_json().encode())  # last: now the video exists

    def find(self, video_id: str) -> Record | None:
        try:
            return Record.model_validate_json((self._folder(video_id) / "video.json").read_bytes())
        except FileNotFoundError:
            return None

    def record(self, video_id: str) -> Record:
        if record := self.find(video_id):
            return record
        raise VideoNotFound(f"the server has no video {video_id}")

    def open(self, video_id: str) -> StoredVideo:
        record, folder = self.record(video_id), self._folder(video_id)
        if record.reference and not record.reference.holds():
            raise VideoNotFound(
                f"{printable(record.reference.path)!r} has changed or gone; add the file again"
            )
        path = record.reference.path if record.reference else folder / "media"
        timeline = Timeline(**read_arrays(folder / "timeline.npz"))
        return StoredVideo(record.video, VideoFile(path, timeline), folder)

    def videos(self) -> list[Video]:
        records = (self.find(folder.name) for folder in self._videos.iterdir() if is_id(folder.name))
        return sorted((record.video for record in records if record), key=lambda v: (v.name, v.video_id))

    def remove(self, video_id: str) -> None:
        self.record(video_id)
        shutil.rmtree(self._folder(video_id).rename(self._videos / f".removed-{secrets.token_hex(8)}"))

    def _folder(self, video_id: str) -> Path:
        if not is_id(video_id):
            raise VideoNotFound(f"{video_id[:80]!r} is not a video id, which is 32 hex digits")
        return self._videos / video_id
