"""What the `videos` model does with each of its requests."""

import asyncio
from contextlib import suppress
from functools import partial

from digvideo.wire import video_requests as requests
from digvideo.wire.errors import InvalidRequest, VideoNotFound
from digvideo.wire.replies import Capacity, IndexedVideo, Reply, Transcript, Video, Videos
from digvideo.wire.settings import checked_settings
from digvideo.wire.video_id import is_id
from digvideo_server.core.concurrency import Report
from digvideo_server.indexing.catalogue import Catalogue
from digvideo_server.indexing.track import Track, load_or_make
from digvideo_server.library import subtitles
from digvideo_server.library.frames import fetch_frames
from digvideo_server.library.ingest import Ingest
from digvideo_server.library.search_index import again_if_lost
from digvideo_server.library.videos import Store
from digvideo_server.media.pieces import cut_piece
from digvideo_server.models.served import Models
from digvideo_server.pipeline.coverage import measure_coverage
from digvideo_server.pipeline.methods import chapter_track, recipe_for, searched_tracks, speech_track
from digvideo_server.pipeline.search import Search
from digvideo_server.triton.config import Config

ACTIONS = {kind.action: kind for kind in requests.VideoRequest.__subclasses__()}


class VideosService:
    def __init__(self, models: Models, config: Config) -> None:
        self._models, self._profile, self._store = models, config.profile, Store(config.data_dir)
        self._ingest = Ingest(self._store, config.media, config.quota_bytes)
        self._catalogue = Catalogue(self._store, searched_tracks(config.profile))
        self._search = Search(self._store, self._catalogue, models)

    async def run(self, action: str, arguments: str, data: bytes, report: Report) -> Reply:
        if action not in ACTIONS:
            raise InvalidRequest(f"action: must be one of {', '.join(ACTIONS)} (got {action[:40]!r})")
        match request := ACTIONS[action].checked(arguments):
            case requests.Offer():
                return await self._ingest.offer(request)
            case requests.Write():
                return await self._ingest.write(request, data)
            case requests.Commit():
                return await self._ingest.commit(request)
            case requests.Index():
                return await self._index(request, report)
            case requests.Subtitle():
                async with self._store.using(request.video_id) as video:
                    await asyncio.to_thread(subtitles.keep, video, request)
            case requests.GetTranscript():
                speech = await self._track(speech_track(self._profile), request.video_id, report)
                return Transcript(language=speech.language, lines=speech.lines)
            case requests.GetChapters():
                return await self._track(chapter_track(self._profile), request.video_id, report)
            case requests.Search():
                return await self._search.run(request, report)
            case requests.Fetch():
                async with self._store.using(request.video_id) as video:
                    return await fetch_frames(video.file, request)
            case requests.Cut():
                async with self._store.using(request.video_id) as video:
                    return await cut_piece(video.file, request)
            case requests.Cover():
                async with self._store.using(request.video_id) as video:
                    return await measure_coverage(request.settings, video, self._models, report)
            case requests.MakeDemo():
                from digvideo_server.diagnostics.doctor import make_demo  # both load scikit-image

                return await make_demo(self._ingest)
            case requests.CheckModels():
                from digvideo_server.diagnostics.doctor import check_models

                return await check_models(self._models)
            case requests.GetCapacity():
                most = self._profile.max_requests
                return Capacity(concurrency=min(self._profile.concurrency, most), max_requests=most)
            case requests.Status():
                with suppress(VideoNotFound):  # a video whose file has gone still has a status
                    await self._store.renew(request.video_id)
                return self._status(request.video_id)
            case requests.List():
                return Videos(videos=await asyncio.to_thread(self._videos))
            case requests.Remove():
                try:
                    await asyncio.to_thread(self._store.remove, request.video_id)
                finally:
                    if is_id(request.video_id):
                        self._ingest.uploads.drop(request.video_id)
        return Reply()

    def _status(self, video_id: str) -> Video:
        return self._catalogue.described(self._store.status(video_id))

    def _videos(self) -> list[Video]:
        return list(map(self._catalogue.described, self._store.videos()))

    async def _track[T](self, track: Track[T], video_id: str, report: Report) -> T:
        async with self._store.using(video_id) as video:
            return await load_or_make(track, video, self._models, report)

    async def _index(self, request: requests.Index, report: Report) -> IndexedVideo:
        tracks, settings = {}, checked_settings({"method": request.method, "use": request.use})
        async with self._store.using(request.video_id) as video:
            for name, retriever in recipe_for(settings, self._profile).retrievers.items():
                tracks[name] = await load_or_make(retriever.track, video, self._models, report)
                await retriever.prepare(tracks[name])
        await again_if_lost(partial(self._catalogue.update, [request.video_id], report))
        status = dict(self._status(request.video_id)) | {"unreadable": video.file.unreadable()}
        return IndexedVideo(**status, scenes=tracks["scenes"].scenes() if "scenes" in tracks else [])
