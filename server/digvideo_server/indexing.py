"""The work that does not depend on the question, done once for a video and a recipe."""

import asyncio
from collections import Counter
from functools import partial

import numpy as np

from digvideo_server import telemetry
from digvideo_server.arrays import Floats, Indices
from digvideo_server.calls.encoders import embed_pictures
from digvideo_server.calls.tensors import Infer
from digvideo_server.concurrency import Report, map_bounded
from digvideo_server.config import Profile
from digvideo_server.method import coarse_to_fine, scenes
from digvideo_server.method.baselines import even_edges
from digvideo_server.previews import Previews
from digvideo_server.recipes import EvenRecipe, SceneRecipe
from digvideo_server.store.indexes import Index, IndexFolder
from digvideo_server.store.videos import StoredVideo
from digvideo_server.video.picture import Framing, Sample
from digvideo_server.video.reader import Decoder
from digvideo_server.video.workers import WORKERS

CHUNK_SAMPLES = 160
_R_FRAMES_PER_CHUNK = 32
_CHUNKS_IN_FLIGHT = WORKERS + 1  # one is embedded while the workers decode the others
_SHORTEST_SPLIT_S = 2  # or a shaky take would fall apart into single samples


class Indexer:
    def __init__(
        self,
        infer: Infer,
        video: StoredVideo,
        recipe: SceneRecipe | EvenRecipe,
        report: Report,
        profile: Profile,
    ) -> None:
        self._video_id, self._decoded = video.video.video_id, Counter[Decoder]()
        self._keeps_previews, gpus = profile.weighs_similarity, profile.decode_gpus
        self._gpu = gpus[int(self._video_id, 16) % len(gpus)] if gpus else None
        self.folder = IndexFolder(video, recipe)
        self._infer, self._file, self._report = infer, video.file, report

    async def index(self) -> Index:
        index = self.folder.load()
        telemetry.looked_up("index", hits=index is not None, misses=index is None)
        if index is None:
            async with self.folder.lock():
                index = self.folder.load() or await self._make()  # another request may have made it meanwhile
        self._file.damaged_s.update(index.damaged_s)
        return index

    async def _make(self) -> Index:
        recipe, timeline = self.folder.recipe, self._file.timeline
        with self.folder.scratch_file() as file:
            previews = Previews(file)
            if isinstance(recipe, EvenRecipe):
                edges_s = even_edges(timeline.shown_s, timeline.duration_s, recipe.count, recipe.fps)
            else:
                edges_s = await self._find_scenes(recipe, previews)
            r_frames_s = scenes.r_frames(timeline.shown_s, edges_s, previews.times_s())
            vectors = await self._embed_r_frames(edges_s, r_frames_s, previews)
            if self._keeps_previews and len(previews.times_s()):  # for glances
                await asyncio.to_thread(self.folder.save_previews, previews.of_r_frames(r_frames_s))
        for decoder, count in self._decoded.items():
            telemetry.DECODED_SAMPLES.record(count, decoder=decoder.kind)
            telemetry.log(
                f"video={self._video_id} {count} samples decoded in {decoder.kind} ({decoder.reason})"
            )
        index = Index(edges_s, r_frames_s, vectors, np.array(sorted(self._file.damaged_s)))
        await asyncio.to_thread(self.folder.save, index)
        return index

    async def _find_scenes(self, recipe: SceneRecipe, previews: Previews) -> Floats:
        timeline = self._file.timeline
        samples_s = scenes.sample_frames(timeline.shown_s, timeline.duration_s, recipe.fps)
        # Chunks meet on a coarse sample that both hold, so no gap spans two of them and their size
        # cannot change the result.
        size = CHUNK_SAMPLES - CHUNK_SAMPLES % recipe.coarse_stride
        chunks = [samples_s[start : start + size + 1] for start in range(0, max(len(samples_s) - 1, 1), size)]
        embed, report = partial(self._embed_samples, recipe, previews), partial(self._report, "scenes")
        parts = await map_bounded(embed, chunks, _CHUNKS_IN_FLIGHT, report)
        vectors = np.concatenate([parts[0][:1], *(part[1:] for part in parts)])
        boundaries = await asyncio.to_thread(_boundaries, recipe, vectors)
        return scenes.scene_edges(timeline.shown_s, timeline.duration_s, samples_s, boundaries)

    async def _embed_samples(self, recipe: SceneRecipe, previews: Previews, samples_s: Floats) -> Floats:
        centre_crop = recipe.crop_portrait or self._file.timeline.width >= self._file.timeline.height
        samples = await self._decode(samples_s, Framing(centre_crop, recipe.one_pass))
        previews.add(samples_s, [sample.preview for sample in samples])
        thumbnails = np.array([sample.thumbnail for sample in samples], np.float32)
        embedded: dict[int, Floats] = {}
        places = coarse_to_fine.coarse_samples(len(samples), recipe.coarse_stride)
        while places:
            pixels = np.array([samples[place].pixels for place in places])
            vectors = await embed_pictures(self._infer, recipe.encoder_model, pixels)
            embedded.update(zip(places, vectors, strict=True))
            places = coarse_to_fine.finer_samples(embedded, thumbnails)
        return coarse_to_fine.fill_gaps(embedded)

    async def _embed_r_frames(self, edges_s: Floats, r_frames_s: Floats, previews: Previews) -> Floats:
        """In the image-text space, if the recipe has a use for that."""
        if self.folder.recipe.shortlist_encoder is None:
            return np.empty((len(r_frames_s), 0))
        samples_s = previews.times_s()

        async def embed(first: int) -> Floats:
            times_s = r_frames_s[first : (end := first + _R_FRAMES_PER_CHUNK)]
            if len(samples_s):
                pixels = await asyncio.to_thread(
                    previews.of_scenes, samples_s, edges_s[first : end + 1], times_s
                )
            else:
                pixels = np.array([s.pixels for s in await self._decode(times_s, Framing(centre_crop=False))])
            return await embed_pictures(self._infer, "siglip_image", pixels)

        firsts, report = range(0, len(r_frames_s), _R_FRAMES_PER_CHUNK), partial(self._report, "r-frames")
        return np.concatenate(await map_bounded(embed, firsts, _CHUNKS_IN_FLIGHT, report))

    async def _decode(self, times_s: Floats, framing: Framing) -> list[Sample]:
        samples, decoder = await self._file.samples(times_s, framing, self._gpu)
        self._decoded[decoder] += len(samples)
        return samples


def _boundaries(recipe: SceneRecipe, vectors: Floats) -> Indices:
    boundaries = scenes.find_boundaries(vectors, recipe.prominence)
    if recipe.split_drift:
        shortest = round(_SHORTEST_SPLIT_S * recipe.fps)
        boundaries = scenes.split_drifting(vectors, boundaries, recipe.split_drift, shortest)
    if recipe.split_longer_than_s:
        boundaries = scenes.split_long(
            len(vectors), boundaries, round(recipe.split_longer_than_s * recipe.fps)
        )
    return boundaries
