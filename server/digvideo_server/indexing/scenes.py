"""The track of scenes."""

import asyncio
from functools import partial
from types import ModuleType

import numpy as np
from pydantic import Field

from digvideo_server.core.arrays import Floats, Indices, Pixels, Tensors
from digvideo_server.indexing import kept_samples
from digvideo_server.indexing.index import Index, archive_previews, make_index
from digvideo_server.indexing.job import Job
from digvideo_server.indexing.sample_previews import Previews
from digvideo_server.indexing.track import Track
from digvideo_server.library.tracks import Piece, TrackFolder
from digvideo_server.media import picture
from digvideo_server.method import change, coarse_to_fine, flashes, sample, scenes, stills
from digvideo_server.models.weights import Weights

# These set the pace alone. A constant that can change an index belongs in `method`, where its key finds it.
CHUNK_SAMPLES, _SUSPECTS_PER_CHUNK = 160, 16


class SceneTrack(Track[Index]):
    """The defaults are the paper's."""

    encoder_model: str
    encoder: Weights
    shortlist_encoder: Weights | None
    fps: float = 2
    crop_portrait: bool = True  # a centre crop of upright video keeps under half of its height
    prominence: float = 0.1
    coarse_stride: int = 1
    split_drift: float | None = None
    split_longer_than_s: float | None = None
    r_frame_pixels: int
    one_pass: bool = False  # decode roughly and once; r-frames are samples, and small changes are seen
    skips_flashes: bool = False
    # The size at which every sample is kept, if any is. Left out at 0, so that stored keys stay as they were.
    frame_pixels: int = Field(0, exclude_if=lambda pixels: not pixels)

    def modules(self) -> list[ModuleType]:
        return [picture, sample] + [change, coarse_to_fine, flashes, scenes, stills] * self.one_pass

    async def make(self, job: Job) -> Tensors:
        timeline, previews = job.file.timeline, Previews()
        samples_s = sample.ticks(timeline.shown_s, timeline.duration_s, self.fps)
        # A chunk is a span of the gaps between samples. Chunks meet on a coarse sample that both hold,
        # so their size cannot change the result.
        embed, gaps = partial(self._embed_samples, job, samples_s), max(len(samples_s) - 1, 1)
        kept = await job.in_pieces("scenes", embed, gaps, self.coarse_stride, CHUNK_SAMPLES)
        pieces = previews.take_in(kept)
        embedded = {n: v for piece in pieces for n, v in zip(piece["places"], piece["vectors"], strict=True)}
        changes = np.concatenate([piece["changes"] for piece in pieces]) if self.one_pass else None
        if self.skips_flashes:
            thumbnails = np.concatenate([pieces[0]["thumbnails"][:1], *(p["thumbnails"][1:] for p in pieces)])
            suspects = await asyncio.to_thread(flashes.suspects, thumbnails)
            replace = partial(self._replace_flashes, job, samples_s, thumbnails, suspects)
            replaced = await job.in_pieces("flashes", replace, len(suspects), 1, _SUSPECTS_PER_CHUNK)
            for piece in previews.take_in(replaced):
                embedded.update(zip(piece["places"], piece["vectors"], strict=True))
                previews.forget(samples_s[piece["places"]])
                samples_s[piece["places"]] = piece["times_s"]
                if changes is not None:
                    changes[np.add.outer(piece["places"], [-1, 0]).clip(0, len(changes) - 1)] = 0
        boundaries = await asyncio.to_thread(self._boundaries, embedded, changes)
        edges_s = scenes.scene_edges(timeline.shown_s, timeline.duration_s, samples_s, boundaries)
        arrays = await make_index(job, edges_s, previews, with_vectors=bool(self.shortlist_encoder))
        if self.frame_pixels:
            arrays |= await kept_samples.keep(job.folder, previews)
        elif self.one_pass:
            await archive_previews(job.folder, previews, arrays["r_frames_s"])
        if changes is not None:
            arrays["screens_s"] = samples_s[
                np.column_stack(await asyncio.to_thread(stills.screens, changes, boundaries))
            ]
        return arrays

    def open(self, folder: TrackFolder, arrays: Tensors) -> Index:
        kept = kept_samples.taken_from(arrays, folder, self.frame_pixels) if self.frame_pixels else None
        return Index(folder, self.r_frame_pixels, **arrays, kept=kept)

    async def cuts_near(self, job: Job, time_s: float, within_s: float) -> Floats:
        """From those seconds alone. Nothing is kept."""
        timeline = job.file.timeline
        samples_s = sample.ticks(timeline.shown_s, timeline.duration_s, self.fps)
        first, last = np.searchsorted(samples_s, [time_s - within_s, time_s + within_s])
        samples_s = samples_s[max(first - 1, 0) : last + 1]
        piece = await self._embed_samples(job, samples_s, range(len(samples_s)))
        embedded = dict(zip(piece["places"], piece["vectors"], strict=True))
        boundaries = await asyncio.to_thread(self._boundaries, embedded, piece["changes"])
        return scenes.scene_edges(timeline.shown_s, timeline.duration_s, samples_s, boundaries)[1:-1]

    async def _embed_samples(self, job: Job, samples_s: Floats, gaps: range) -> Piece:
        samples = await self._decode(job, times_s := samples_s[gaps.start : gaps.stop + 1])
        thumbnails = np.array([one.thumbnail for one in samples])
        embedded, levels = dict[int, Floats](), thumbnails.astype(np.float32)
        places = coarse_to_fine.coarse_samples(len(samples), self.coarse_stride)
        while places:
            vectors = await job.embed(self.encoder_model, [samples[place] for place in places])
            embedded.update(zip(places, vectors, strict=True))
            places = coarse_to_fine.finer_samples(embedded, levels, set(places))
        grids = np.array([one.grid for one in samples if one.grid is not None])
        return Previews.of(times_s, samples) | {
            "changes": stills.changes_in(grids) if self.one_pass else np.empty(0),
            "places": np.array(list(embedded)) + gaps.start,
            "vectors": np.array(list(embedded.values())),
            "thumbnails": thumbnails,
        }

    async def _replace_flashes(
        self, job: Job, samples_s: Floats, thumbnails: Pixels, suspects: Indices, span: range
    ) -> Piece:
        timeline, found = job.file.timeline, {}
        probes_s = flashes.probes(timeline.shown_s, samples_s[suspects[span]])
        decoded = iter(await self._decode(job, probes_s.ravel()))
        for place, row_s in zip(suspects[span], probes_s, strict=True):
            row = [next(decoded) for _ in row_s]
            room_s = samples_s[place] - timeline.shown_s[0], timeline.duration_s - samples_s[place]
            probe = flashes.stand_in(thumbnails[place], np.array([s.thumbnail for s in row]), *room_s)
            if probe is not None:
                found[place] = row_s[probe], row[probe]
        times_s, samples = np.array([t for t, _ in found.values()]), [one for _, one in found.values()]
        vectors = await job.embed(self.encoder_model, samples) if found else np.empty(0)
        places = np.array(list(found), np.intp)
        return Previews.of(times_s, samples) | {"places": places, "times_s": times_s, "vectors": vectors}

    async def _decode(self, job: Job, times_s: Floats) -> list[picture.Sample]:
        crops = self.crop_portrait or job.file.timeline.width >= job.file.timeline.height
        return await job.decode(times_s, picture.Framing(crops, self.one_pass, self.frame_pixels))

    def _boundaries(self, embedded: dict[int, Floats], changes: stills.Changes | None) -> Indices:
        vectors = coarse_to_fine.fill_gaps(embedded)
        boundaries = scenes.find_boundaries(vectors, self.prominence)
        if self.split_drift:
            shortest = round(scenes.SHORTEST_SPLIT_S * self.fps)
            boundaries = scenes.split_drifting(vectors, boundaries, self.split_drift, shortest)
        if changes is not None:
            boundaries = stills.split_sudden(changes, boundaries)
        if self.split_longer_than_s:
            longest = round(self.split_longer_than_s * self.fps)
            boundaries = scenes.split_long(len(vectors), boundaries, longest)
        return boundaries
