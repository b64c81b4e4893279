"""How a video gets into the store: it is offered, then written and committed, or read where it lies."""

import asyncio
import secrets
from contextlib import suppress

from digvideo import actions, limits
from digvideo.errors import InvalidRequest, UnreadableVideo, VideoNotFound
from digvideo.video_id import id_of_file
from digvideo.wire import Offered, Reply, Video
from digvideo_server.config import Config
from digvideo_server.paths import native
from digvideo_server.store.references import Reference
from digvideo_server.store.uploads import NoSuchUpload, Uploads
from digvideo_server.store.videos import Store


class Intake:
    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._allowed = store, set(config.media)
        self.uploads = Uploads(config.data_dir, config.quota_bytes)

    async def offer(self, offer: actions.Offer) -> Offered:
        record, reference = self._store.find(offer.video_id), self._reference(offer.path)
        # A reference to some other file does not count: whoever uploads may then delete their own.
        if record and record.reference in (None, reference):
            with suppress(VideoNotFound):
                await self._store.renew(offer.video_id)
                return Offered(video=self._store.status(offer.video_id))
        if reference:
            limits.check_size(reference.size_bytes)
            with suppress(VideoNotFound):  # on another machine the same path can be another file
                return Offered(video=await self._store.put(offer.video_id, offer.name, reference))
        offset = await asyncio.to_thread(self.uploads.begin, offer.video_id, offer.size_bytes)
        return Offered(upload_id=offer.video_id, offset=offset)

    async def write(self, write: actions.Write, data: bytes) -> Reply:
        try:
            await self.uploads.write(write.upload_id, write.offset, data or write.base64)
        except NoSuchUpload as error:
            return Offered(video=self._committed(write.upload_id, error))
        return Reply()

    async def commit(self, commit: actions.Commit) -> Video:
        try:
            async with self.uploads.holding(commit.upload_id) as path:
                try:
                    if await asyncio.to_thread(id_of_file, path) != commit.video_id:
                        raise InvalidRequest(
                            "the upload does not match its video id; is the file still being written?"
                        )
                    return await self._store.put(commit.video_id, commit.name, path)
                except (InvalidRequest, UnreadableVideo):  # after any other, another commit may succeed
                    path.unlink(missing_ok=True)
                    raise
        except NoSuchUpload as error:
            return self._committed(commit.video_id, error)

    async def make_demo(self) -> Video:
        from digvideo_build import photos

        upload_id = secrets.token_hex(16)
        await asyncio.to_thread(self.uploads.begin, upload_id, 0)
        async with self.uploads.holding(upload_id) as path:
            # The title makes it a new video each time, so it is indexed afresh and is nobody else's to lose.
            await asyncio.to_thread(photos.write_video, path, photos.DEMO, title=upload_id)
        return await self.commit(actions.Commit(upload_id=upload_id, video_id=id_of_file(path), name="demo"))

    def _committed(self, video_id: str, otherwise: NoSuchUpload) -> Video:
        """By another client with the same file, or by an earlier try whose reply was lost."""
        if (record := self._store.find(video_id)) and not record.reference:
            return self._store.status(video_id)
        raise otherwise

    def _reference(self, offered: str | None) -> Reference | None:
        """The file at this path, if the server may read it where it lies."""
        if not offered or "\0" in offered:
            return None
        path = native(offered).resolve()
        allowed = not self._allowed.isdisjoint([path, *path.parents])
        return Reference.to(path) if allowed and path.is_file() else None
