"""The work that does not depend on the question, done once for a video and a recipe."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial

import numpy as np

from digvideo_server import telemetry
from digvideo_server.arrays import Floats, Indices, Pixels
from digvideo_server.calls.encoders import embed_pictures
from digvideo_server.calls.tensors import Infer
from digvideo_server.concurrency import Report, map_bounded
from digvideo_server.config import Profile
from digvideo_server.method import coarse_to_fine, flashes, scenes
from digvideo_server.method.baselines import even_edges
from digvideo_server.method.sample import ticks
from digvideo_server.outcomes import is_out_of_space
from digvideo_server.previews import Previews
from digvideo_server.recipes import EvenRecipe, SceneRecipe
from digvideo_server.store.indexes import Index, IndexFolder
from digvideo_server.store.locks import to_the_end
from digvideo_server.store.partial import Piece, spans_to_do
from digvideo_server.store.videos import StoredVideo
from digvideo_server.video.picture import Framing, Sample
from digvideo_server.video.workers import WORKERS

# These set the pace alone. A constant that can change an index belongs in `method`, where its key finds it.
CHUNK_SAMPLES = 160
_SUSPECTS_PER_CHUNK, _R_FRAMES_PER_CHUNK = 16, 32
_CHUNKS_IN_FLIGHT = WORKERS + 1  # one is embedded while the workers decode the others


class Indexer:
    def __init__(
        self,
        infer: Infer,
        video: StoredVideo,
        recipe: SceneRecipe | EvenRecipe,
        report: Report,
        profile: Profile,
    ) -> None:
        self._video, self._keeps_previews, gpus = video, profile.weighs_similarity, profile.decode_gpus
        self._gpu = gpus[int(video.video.video_id, 16) % len(gpus)] if gpus else None
        self.folder = IndexFolder(video, recipe)
        self._infer, self._file, self._report = infer, video.file, report
        self._previews, self._decoded = Previews(), Counter[tuple[str, str]]()

    async def index(self) -> Index:
        index = self.folder.load()
        telemetry.looked_up("index", hits=index is not None, misses=index is None)
        if index is None:
            async with self.folder.lock():
                try:
                    index = self.folder.load() or await self._make()  # another request may have made it
                except OSError as error:
                    if is_out_of_space(error):
                        await to_the_end(self.folder.partial.clear)
                    raise
        self._file.damaged_s.update(index.damaged_s)
        return index

    async def _make(self) -> Index:
        recipe, timeline, previews = self.folder.recipe, self._file.timeline, self._previews
        if isinstance(recipe, EvenRecipe):
            edges_s = even_edges(timeline.shown_s, timeline.duration_s, recipe.count, recipe.fps)
        else:
            edges_s = await self._find_scenes(recipe)
        r_frames_s = scenes.r_frames(timeline.shown_s, edges_s, previews.times_s())
        vectors = await self._embed_r_frames(edges_s, r_frames_s)
        for (kind, reason), count in self._decoded.items():
            telemetry.log(f"video={self._video.video.video_id} {count} samples decoded in {kind} ({reason})")
        index = Index(edges_s, r_frames_s, vectors, np.array(sorted(self._file.damaged_s)))
        for_glances = self._keeps_previews and len(previews.times_s())
        await to_the_end(self.folder.save, index, previews.of_r_frames(r_frames_s) if for_glances else None)
        return index

    async def _find_scenes(self, recipe: SceneRecipe) -> Floats:
        timeline = self._file.timeline
        samples_s = ticks(timeline.shown_s, timeline.duration_s, recipe.fps)
        # A chunk is a span of the gaps between samples. Chunks meet on a coarse sample that both hold,
        # so their size cannot change the result.
        embed, gaps = partial(self._embed_samples, recipe, samples_s), max(len(samples_s) - 1, 1)
        pieces = await self._in_pieces("scenes", embed, gaps, recipe.coarse_stride, CHUNK_SAMPLES)
        embedded = {n: v for piece in pieces for n, v in zip(piece["places"], piece["vectors"], strict=True)}
        if recipe.skips_flashes:
            thumbnails = np.concatenate([pieces[0]["thumbnails"][:1], *(p["thumbnails"][1:] for p in pieces)])
            suspects = await asyncio.to_thread(flashes.suspects, thumbnails)
            replace = partial(self._replace_flashes, recipe, samples_s, thumbnails, suspects)
            for piece in await self._in_pieces("flashes", replace, len(suspects), 1, _SUSPECTS_PER_CHUNK):
                embedded.update(zip(piece["places"], piece["vectors"], strict=True))
                self._previews.forget(samples_s[piece["places"]])
                samples_s[piece["places"]] = piece["times_s"]
        boundaries = await asyncio.to_thread(_boundaries, recipe, embedded)
        return scenes.scene_edges(timeline.shown_s, timeline.duration_s, samples_s, boundaries)

    async def _embed_samples(self, recipe: SceneRecipe, samples_s: Floats, gaps: range) -> Piece:
        samples = await self._decode(times_s := samples_s[gaps.start : gaps.stop + 1], self._framing(recipe))
        thumbnails = np.array([sample.thumbnail for sample in samples])
        embedded: dict[int, Floats] = {}
        places = coarse_to_fine.coarse_samples(len(samples), recipe.coarse_stride)
        while places:
            vectors = await self._embed(recipe.encoder_model, [samples[place] for place in places])
            embedded.update(zip(places, vectors, strict=True))
            places = coarse_to_fine.finer_samples(embedded, thumbnails.astype(np.float32))
        return Previews.of(times_s, samples) | {
            "places": np.array(list(embedded)) + gaps.start,
            "vectors": np.array(list(embedded.values())),
            "thumbnails": thumbnails,
        }

    async def _replace_flashes(
        self, recipe: SceneRecipe, samples_s: Floats, thumbnails: Pixels, suspects: Indices, span: range
    ) -> Piece:
        timeline, found = self._file.timeline, {}
        probes_s = flashes.probes(timeline.shown_s, samples_s[suspects[span]])
        decoded = iter(await self._decode(probes_s.ravel(), self._framing(recipe)))
        for place, row_s in zip(suspects[span], probes_s, strict=True):
            row = [next(decoded) for _ in row_s]
            room_s = samples_s[place] - timeline.shown_s[0], timeline.duration_s - samples_s[place]
            probe = flashes.stand_in(thumbnails[place], np.array([s.thumbnail for s in row]), *room_s)
            if probe is not None:
                found[place] = row_s[probe], row[probe]
        times_s, samples = np.array([t for t, _ in found.values()]), [sample for _, sample in found.values()]
        vectors = await self._embed(recipe.encoder_model, samples) if found else np.empty(0)
        places = np.array(list(found), np.intp)
        return Previews.of(times_s, samples) | {"places": places, "times_s": times_s, "vectors": vectors}

    async def _embed_r_frames(self, edges_s: Floats, r_frames_s: Floats) -> Floats:
        """In the image-text space, if the recipe has a use for that."""
        if self.folder.recipe.shortlist_encoder is None:
            return np.empty((len(r_frames_s), 0))
        samples_s = self._previews.times_s()

        async def embed(span: range) -> Piece:
            if len(samples_s):
                own_edges_s = edges_s[span.start : span.stop + 1]
                pixels = await asyncio.to_thread(
                    self._previews.of_scenes, samples_s, own_edges_s, r_frames_s[span]
                )
                return {"vectors": await embed_pictures(self._infer, "siglip_image", pixels)}
            samples = await self._decode(r_frames_s[span], Framing(centre_crop=False))
            return {"vectors": await self._embed("siglip_image", samples)}

        pieces = await self._in_pieces("r-frames", embed, len(r_frames_s), 2, _R_FRAMES_PER_CHUNK)
        return np.concatenate([piece["vectors"] for piece in pieces])

    async def _in_pieces(
        self, stage: str, make: Callable[[range], Awaitable[Piece]], count: int, least: int, most: int
    ) -> list[Piece]:
        """A stage's pieces, in order. Each is kept as it is made, and those of earlier tries are used."""
        kept = self.folder.partial
        to_do = spans_to_do(count, spans := kept.spans(stage), least, most)
        done = sum(map(len, spans))

        async def make_and_keep(span: range) -> None:
            nonlocal done
            piece = await make(span)
            previews, damaged_s = piece.pop("previews", b""), np.array(list(self._file.damaged_s))
            self._video.check()
            await to_the_end(kept.keep, stage, span, piece | {"damaged_s": damaged_s}, previews)
            self._report(stage, done := done + len(span), count)

        if to_do:
            self._report(stage, done, count)
            await map_bounded(make_and_keep, to_do, _CHUNKS_IN_FLIGHT)
        pieces = await asyncio.to_thread(lambda: list(kept.pieces(stage)))
        for piece, file in pieces:
            self._file.damaged_s.update(piece.pop("damaged_s"))
            self._previews.add(piece, file)
        return [piece for piece, _ in pieces]

    def _framing(self, recipe: SceneRecipe) -> Framing:
        timeline = self._file.timeline
        return Framing(recipe.crop_portrait or timeline.width >= timeline.height, recipe.one_pass)

    async def _decode(self, times_s: Floats, framing: Framing) -> list[Sample]:
        samples, decoder = await self._file.samples(times_s, framing, self._gpu)
        self._decoded[decoder] += len(samples)
        telemetry.DECODED_SAMPLES.record(len(samples), decoder=decoder.kind)
        return samples

    async def _embed(self, model: str, samples: list[Sample]) -> Floats:
        return await embed_pictures(self._infer, model, np.array([sample.pixels for sample in samples]))


def _boundaries(recipe: SceneRecipe, embedded: dict[int, Floats]) -> Indices:
    vectors = coarse_to_fine.fill_gaps(embedded)
    boundaries = scenes.find_boundaries(vectors, recipe.prominence)
    if recipe.split_drift:
        shortest = round(scenes.SHORTEST_SPLIT_S * recipe.fps)
        boundaries = scenes.split_drifting(vectors, boundaries, recipe.split_drift, shortest)
    if recipe.split_longer_than_s:
        boundaries = scenes.split_long(
            len(vectors), boundaries, round(recipe.split_longer_than_s * recipe.fps)
        )
    return boundaries
