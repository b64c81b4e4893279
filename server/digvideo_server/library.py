"""What the `videos` model does: take videos in, index them, show their frames, remove them."""

import asyncio
from contextlib import suppress

import numpy as np

from digvideo import actions
from digvideo.errors import InvalidRequest, VideoNotFound
from digvideo.wire import Capacity, Coverage, Frame, Frames, IndexedVideo, Reply, Settings, Videos
from digvideo_server.calls.tensors import Infer
from digvideo_server.concurrency import Report
from digvideo_server.config import Config
from digvideo_server.covering import measure_coverage
from digvideo_server.indexing import Indexer
from digvideo_server.intake import Intake
from digvideo_server.method.sample import frames_at
from digvideo_server.recipes import EvenRecipe, recipe_for
from digvideo_server.store.videos import Store

ACTIONS = {kind.action: kind for kind in actions.Action.__subclasses__()}
_REPLY_PIXELS, _LEAST_REPLY_FRAMES = 32 * 3840 * 2160, 8


class Library:
    def __init__(self, infer: Infer, config: Config) -> None:
        self._infer, self._config = infer, config
        self._store = Store(config.data_dir)
        self._intake = Intake(self._store, config)

    async def run(self, action: str, arguments: str, data: bytes, report: Report) -> Reply:
        if action not in ACTIONS:
            raise InvalidRequest(f"action: must be one of {', '.join(ACTIONS)} (got {action[:40]!r})")
        match request := ACTIONS[action].checked(arguments):
            case actions.Offer():
                return await self._intake.offer(request)
            case actions.Write():
                return await self._intake.write(request, data)
            case actions.Commit():
                return await self._intake.commit(request)
            case actions.MakeDemo():
                return await self._intake.make_demo()
            case actions.Index():
                return await self._index(request, report)
            case actions.Fetch():
                return await self._fetch(request)
            case actions.Cover():
                return await self._cover(request, report)
            case actions.CheckModels():
                from digvideo_server.checkup import Checkup  # loads scikit-image, which nothing else needs

                return await Checkup(self._infer, self._config).run()
            case actions.GetCapacity():
                most = self._config.max_requests()
                return Capacity(concurrency=min(self._config.profile.concurrency, most), max_requests=most)
            case actions.Status():
                with suppress(VideoNotFound):  # a video whose file has gone still has a status
                    await self._store.renew(request.video_id)
                return self._store.status(request.video_id)
            case actions.List():
                return Videos(videos=await asyncio.to_thread(self._store.videos))
            case actions.Remove():
                await asyncio.to_thread(self._store.remove, request.video_id)
                self._intake.uploads.drop(request.video_id)
        return Reply()

    async def _index(self, request: actions.Index, report: Report) -> IndexedVideo:
        profile, scenes = self._config.profile, []
        async with self._store.using(request.video_id) as stored:
            if (recipe := recipe_for(Settings(method=request.method), profile)).index:
                indexer = Indexer(self._infer, stored, recipe.index, report, profile)
                scenes = (index := await indexer.index()).scenes()
                if recipe.reward != "clip" and not 0 < recipe.shortlist < len(scenes):  # all will be scored
                    await indexer.folder.r_frames(index, range(len(scenes)))
        video = dict(self._store.status(request.video_id))
        return IndexedVideo(**video | {"unreadable": stored.file.unreadable()}, scenes=scenes)

    async def _cover(self, request: actions.Cover, report: Report) -> Coverage:
        profile, settings = self._config.profile, request.settings
        if not (recipe := recipe_for(settings, profile).index):
            raise InvalidRequest(f"method: {settings.method} has no r-frames")
        encoder = "dinov2_paper" if settings.method == "paper" else "dinov2"
        if isinstance(recipe, EvenRecipe):  # only its times are needed
            recipe = recipe.model_copy(update={"shortlist_encoder": None})
        async with self._store.using(request.video_id) as stored:
            index = await Indexer(self._infer, stored, recipe, report, profile).index()
            return await measure_coverage(self._infer, encoder, stored.file, index.r_frames_s)

    async def _fetch(self, fetch: actions.Fetch) -> Frames:
        async with self._store.using(fetch.video_id) as stored:
            timeline = stored.file.timeline
            if (last_s := max(fetch.times_s, default=0)) > timeline.duration_s:
                raise InvalidRequest(f"times_s: the video ends at {timeline.duration_s} s (got {last_s})")
            pixels = min(timeline.width * timeline.height, fetch.max_pixels or _REPLY_PIXELS)
            count = max(_REPLY_PIXELS // pixels, _LEAST_REPLY_FRAMES)
            frames_s = frames_at(timeline.shown_s, np.array(fetch.times_s[:count]))
            pairs = zip(frames_s, await stored.file.jpegs(frames_s, fetch.max_pixels), strict=True)
        return Frames(frames=[Frame(time_s=time_s, jpeg=jpeg) for time_s, jpeg in pairs])
