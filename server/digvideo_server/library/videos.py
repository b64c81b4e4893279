"""The stored videos: each has a record, a source and a timeline."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from digvideo.wire.errors import UnreadableVideo, VideoNotFound
from digvideo.wire.replies import Video
from digvideo.wire.video_id import is_id
from digvideo_server.core.concurrency import repeating
from digvideo_server.core.files import move_whole, opened, read_arrays, sync, write_arrays, write_whole
from digvideo_server.core.frozen import Frozen
from digvideo_server.library.format import check_format
from digvideo_server.library.locks import locked_folder, to_the_end
from digvideo_server.library.search_index import SearchIndex
from digvideo_server.library.sources import Copy, Reference, Source, check_unchanged
from digvideo_server.library.space import video_bytes
from digvideo_server.library.sweep import discard
from digvideo_server.library.upgrade import carry_indexes
from digvideo_server.media.file import VideoFile, read_timeline
from digvideo_server.media.timeline import READER_VERSION, Timeline

_TIMELINE = f"timeline-{READER_VERSION}.npz"
_WATCH_EVERY_S = 0.2
_UNSTORED = {"video": {"stored_bytes", "indexed"}}


class Record(Frozen):
    video: Video
    reference: Reference | None


class _Reading(NamedTuple):
    record: Record
    timeline: Timeline
    source: Source
    stamp: str


@dataclass(frozen=True)
class StoredVideo:
    video: Video
    file: VideoFile
    folder: Path
    source: Source
    stamp: str

    def check(self) -> None:
        """Call it between decoding and keeping: a file outside the store may have been overwritten."""
        check_unchanged(self.source, self.stamp)


class Store:
    def __init__(self, root: Path) -> None:
        check_format(root)
        self.root, self._videos = root, root / "videos"
        self.search_index = SearchIndex(root)
        self._renewals: dict[str, asyncio.Task[None]] = {}

    async def put(self, video_id: str, name: str, source: Source) -> Video:
        """Tracks that the same content already has are kept."""
        reading = await self._read(video_id, name, source)
        ((folder := self.folder(video_id)) / "indexes").mkdir(parents=True, exist_ok=True)
        async with locked_folder(folder):
            await to_the_end(self._write, reading)
        return self.status(video_id)

    async def renew(self, video_id: str) -> None:
        """Read the file again if an earlier reader stored it, or if it lies outside and has been touched."""
        record, folder = self.record(video_id), self.folder(video_id)
        touched = self._source(record).stamp() != self._stamp(video_id)
        if touched or not (folder / _TIMELINE).exists():
            if video_id not in self._renewals:
                self._renewals[video_id] = asyncio.create_task(self._renew(record))
                self._renewals[video_id].add_done_callback(lambda _: self._forget(video_id))
            # It cannot go on from halfway, so it outlives a caller whose deadline is shorter.
            await asyncio.shield(self._renewals[video_id])

    def find(self, video_id: str) -> Record | None:
        try:
            return Record.model_validate_json((self.folder(video_id) / "video.json").read_bytes())
        except FileNotFoundError:
            return None

    def record(self, video_id: str) -> Record:
        if record := self.find(video_id):
            return record
        raise _no_video(video_id)

    def open(self, video_id: str) -> StoredVideo:
        """A video that has just been put or renewed."""
        record, folder = self.record(video_id), self.folder(video_id)
        file = VideoFile((source := self._source(record)).path, Timeline(**read_arrays(folder / _TIMELINE)))
        return StoredVideo(record.video, file, folder, source, self._stamp(video_id))

    @asynccontextmanager
    async def using(self, video_id: str) -> AsyncIterator[StoredVideo]:
        """The block ends with VideoNotFound as soon as the video is removed, or its file changes."""

        def check() -> None:
            if not os.path.samestat(os.fstat(held), stored.folder.stat()):
                raise _no_video(video_id)
            stored.check()

        await self.renew(video_id)
        try:
            stored = self.open(video_id)
            with opened(stored.folder) as held:  # so that a later folder of that name cannot get its inode
                try:
                    async with repeating(check, _WATCH_EVERY_S):
                        yield stored
                except Exception:
                    check()  # its error explains more
                    raise
                check()
        except FileNotFoundError:
            self.record(video_id)  # says so if the video has gone
            raise

    def status(self, video_id: str) -> Video:
        stored_bytes = video_bytes(str(self.folder(video_id)))
        return self.record(video_id).video.model_copy(update={"stored_bytes": stored_bytes})

    def ids(self) -> set[str]:
        folders = (entry for entry in os.scandir(self._videos) if is_id(entry.name))
        return {folder.name for folder in folders if os.path.exists(f"{folder.path}/video.json")}  # noqa: PTH110

    def videos(self) -> list[Video]:
        videos = []
        for video_id in self.ids():
            with suppress(VideoNotFound):  # it is being removed
                videos.append(self.status(video_id))
        return sorted(videos, key=lambda video: (video.name, video.video_id))

    def remove(self, video_id: str) -> None:
        self.record(video_id)
        discard(self.folder(video_id))
        sync(self._videos)
        self.search_index.forget_removed()

    async def _renew(self, old: Record) -> None:
        folder = self.folder(video_id := old.video.video_id)
        try:
            reading = await self._read(video_id, old.video.name, self._source(old))
            async with locked_folder(folder):
                if self.record(video_id).reference == old.reference:  # or it has been put again meanwhile
                    await to_the_end(self._write, reading)
        except (FileNotFoundError, UnreadableVideo):
            self.record(video_id)
            raise

    def _forget(self, video_id: str) -> None:
        if not (renewal := self._renewals.pop(video_id)).cancelled():
            renewal.exception()  # its callers may all have gone, and the next one will meet it again

    async def _read(self, video_id: str, name: str, source: Source) -> _Reading:
        path, stamp = source.path, source.stamp()
        await asyncio.to_thread(source.verify, video_id)
        try:
            timeline = await read_timeline(path)
        except UnreadableVideo as error:
            raise UnreadableVideo(f"{name!r}: {error}") from error
        finally:
            check_unchanged(source, stamp)
        video = Video(
            video_id=video_id,
            name=name,
            size_bytes=path.stat().st_size,
            duration_s=timeline.duration_s,
            width=timeline.width,
            height=timeline.height,
            unreadable=VideoFile(path, timeline).unreadable(),
        )
        record = Record(video=video, reference=source if source.lies_outside else None)
        return _Reading(record, timeline, source, stamp)

    def _write(self, reading: _Reading) -> None:
        """A new video exists once it has its video.json. An old one is renewed until it has its timeline."""
        record, timeline, source, stamp = reading
        folder = self.folder(video_id := record.video.video_id)
        is_new, upload = self.find(video_id) is None, source.path != self._source(record).path
        sync(self._videos)
        carry_indexes(folder, timeline)
        if stamp:
            write_whole(folder / "stamp", stamp.encode())
        else:
            (folder / "stamp").unlink(missing_ok=True)
        if is_new:
            write_arrays(folder / _TIMELINE, **vars(timeline))
        try:
            if upload:
                move_whole(source.path, folder / "media")
            write_whole(folder / "video.json", record.model_dump_json(exclude=_UNSTORED).encode())
        except OSError:
            if upload and not source.path.exists() and self.find(video_id) != record:
                (folder / "media").replace(source.path)  # for another commit
            raise
        if not is_new:
            write_arrays(folder / _TIMELINE, **vars(timeline))

    def _source(self, record: Record) -> Source:
        return record.reference or Copy(self.folder(record.video.video_id) / "media")

    def _stamp(self, video_id: str) -> str:
        path = self.folder(video_id) / "stamp"
        return path.read_text() if path.exists() else ""

    def folder(self, video_id: str) -> Path:
        if not is_id(video_id):
            raise VideoNotFound(f"{video_id[:80]!r} is not a video id, which is 32 hex digits")
        return self._videos / video_id


def _no_video(video_id: str) -> VideoNotFound:
    return VideoNotFound(f"the server has no video {video_id}")
