"""What the `videos` model does: take videos in, index them, show their frames, remove them."""

import asyncio
from pathlib import Path

import numpy as np

from digvideo import actions, limits
from digvideo.errors import InvalidRequest, UnreadableVideo
from digvideo.video_id import chunks, id_of
from digvideo.wire import Frame, Frames, IndexedVideo, Offered, Reply, Settings, Video, Videos
from digvideo_server.calls.tensors import Infer
from digvideo_server.concurrency import Report
from digvideo_server.config import Config
from digvideo_server.indexing import Indexer
from digvideo_server.method.sample import frames_at
from digvideo_server.paths import native
from digvideo_server.recipes import recipe_for
from digvideo_server.store.uploads import Uploads
from digvideo_server.store.videos import Reference, Store
from digvideo_server.video.file import VideoFile, read_timeline

_ACTIONS = {kind.action: kind for kind in actions.Action.__subclasses__()}


class Library:
    def __init__(self, infer: Infer, config: Config) -> None:
        self._infer, self._config = infer, config
        self._store = Store(config.data_dir)
        self._uploads = Uploads(config.data_dir)

    async def run(self, action: str, arguments: str, data: bytes, report: Report) -> Reply:
        if action not in _ACTIONS:
            raise InvalidRequest(f"action: must be one of {', '.join(_ACTIONS)} (got {action[:40]!r})")
        match request := _ACTIONS[action].checked(arguments):
            case actions.Offer():
                return await self._offer(request)
            case actions.Write():
                await asyncio.to_thread(
                    self._uploads.write, request.upload_id, request.offset, data or request.base64
                )
            case actions.Commit():
                return await self._commit(request)
            case actions.Index():
                return await self._index(request, report)
            case actions.Fetch():
                return await self._fetch(request)
            case actions.CheckModels():
                from digvideo_server.checkup import Checkup  # loads scikit-image, which nothing else needs

                return await Checkup(self._infer, self._config).run()
            case actions.MakeDemo():
                return await self._make_demo()
            case actions.Status():
                return self._store.record(request.video_id).video
            case actions.List():
                return Videos(videos=await asyncio.to_thread(self._store.videos))
            case actions.Remove():
                await asyncio.to_thread(self._store.remove, request.video_id)
        return Reply()

    async def _offer(self, offer: actions.Offer) -> Offered:
        record, reference = self._store.find(offer.video_id), self._reference(offer.path)
        # A reference to some other file does not count: whoever uploads may then delete their own.
        if record and record.reference in (None, reference):
            return Offered(video=record.video)
        if reference:
            limits.check_size(reference.size_bytes)
        # On another machine the same path can be another file.
        if reference and await _id_of(reference.path) == offer.video_id:
            return Offered(video=await self._put(offer.video_id, offer.name, reference))
        return Offered(upload_id=self._uploads.begin())

    async def _commit(self, commit: actions.Commit) -> Video:
        path = self._uploads.path(commit.upload_id)
        try:
            if await _id_of(path) != commit.video_id:
                raise InvalidRequest(
                    "the upload does not match its video id; is the file still being written?"
                )
            return await self._put(commit.video_id, commit.name, path)
        finally:
            path.unlink(missing_ok=True)

    async def _make_demo(self) -> Video:
        from digvideo_build import photos

        upload_id = self._uploads.begin()
        path = self._uploads.path(upload_id)
        # The title makes it a new video each time, so it is indexed afresh and is nobody else's to lose.
        await asyncio.to_thread(photos.write_video, path, photos.DEMO, title=upload_id)
        return await self._commit(
            actions.Commit(upload_id=upload_id, video_id=await _id_of(path), name="demo")
        )

    async def _put(self, video_id: str, name: str, source: Path | Reference) -> Video:
        path = source if isinstance(source, Path) else source.path
        try:
            timeline = await read_timeline(path)
        except UnreadableVideo as error:
            raise UnreadableVideo(f"{name!r}: {error}") from error
        video = Video(
            video_id=video_id,
            name=name,
            size_bytes=path.stat().st_size,
            duration_s=timeline.duration_s,
            width=timeline.width,
            height=timeline.height,
            unreadable=VideoFile(path, timeline).unreadable(),
        )
        await asyncio.to_thread(self._store.put, video, timeline, source)
        return video

    async def _index(self, request: actions.Index, report: Report) -> IndexedVideo:
        stored, profile, scenes = self._store.open(request.video_id), self._config.profile, []
        if recipe := recipe_for(Settings(method=request.method), profile).index:
            index = await Indexer(self._infer, stored, recipe, report, profile.decode_gpus).index()
            scenes = index.scenes()
        return IndexedVideo(**dict(stored.video) | {"unreadable": stored.file.unreadable()}, scenes=scenes)

    async def _fetch(self, fetch: actions.Fetch) -> Frames:
        file = self._store.open(fetch.video_id).file
        if (last_s := max(fetch.times_s, default=0)) > file.timeline.duration_s:
            raise InvalidRequest(f"times_s: the video ends at {file.timeline.duration_s} s (got {last_s})")
        frames_s = frames_at(file.timeline.shown_s, np.array(fetch.times_s))
        pairs = zip(frames_s, await file.jpegs(frames_s, max_pixels=None), strict=True)
        return Frames(frames=[Frame(time_s=time_s, jpeg=jpeg) for time_s, jpeg in pairs])

    def _reference(self, offered: str | None) -> Reference | None:
        """The file at this path, if the server may read it where it lies."""
        if not offered or "\0" in offered:
            return None
        path = native(offered).resolve()
        allowed = any(path.is_relative_to(media) for media in self._config.media)
        return Reference.to(path) if allowed and path.is_file() else None


async def _id_of(path: Path) -> str:
    return await asyncio.to_thread(id_of, chunks(path))
