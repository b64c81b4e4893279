"""A small picture of every sample, kept until the scenes are known, so that no r-frame is decoded twice."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from digvideo_server.core.arrays import Floats, Indices, Pixels
from digvideo_server.indexing import preview_jobs
from digvideo_server.indexing.preview_jobs import Preview
from digvideo_server.library.locks import uninterrupted
from digvideo_server.library.tracks import Piece
from digvideo_server.media.picture import Sample
from digvideo_server.media.workers import INDEXING
from digvideo_server.method import change

_LIMIT_S, _ALL_LIMIT_S = 120, 3600  # far above what a chunk of scenes takes, and a whole video


class Previews:
    """They stay in the files of the index's pieces, because an hour of them takes about 150 MB."""

    def __init__(self) -> None:
        self._kept: dict[float, Preview] = {}  # by time

    @staticmethod
    def of(times_s: Floats, samples: Sequence[Sample]) -> Piece:
        """Their part of a piece."""
        jpegs = {t: memoryview(one.preview) for t, one in zip(times_s, samples, strict=True) if one.preview}
        return {
            "previews": list(jpegs.values()),
            "previews_s": np.array(list(jpegs)),
            "preview_bytes": np.array([len(jpeg) for jpeg in jpegs.values()]),
        }

    def take_in(self, pieces: list[tuple[Piece, Path]]) -> list[Piece]:
        for piece, file in pieces:
            offset = 0
            for time_s, length in zip(piece["previews_s"], piece["preview_bytes"], strict=True):
                self._kept.setdefault(time_s, Preview(file, offset, length))
                offset += length
        return [piece for piece, _ in pieces]

    def forget(self, times_s: Floats) -> None:
        for time_s in times_s:
            self._kept.pop(time_s, None)

    def times_s(self) -> Floats:
        return np.array(sorted(self._kept))

    async def archive(self, path: Path, times_s: Mapping[str, float]) -> None:
        """Those of these frames that were samples, under these names."""
        by_name = {name: self._kept[time_s] for name, time_s in times_s.items() if time_s in self._kept}
        await uninterrupted(INDEXING.run(partial(preview_jobs.archive, path, by_name), _ALL_LIMIT_S))

    async def join(self, path: Path) -> Indices:
        """All of them, in order. It gives the edges of their bytes."""
        previews = [self._kept[time_s] for time_s in sorted(self._kept)]
        await uninterrupted(INDEXING.run(partial(preview_jobs.join, path, previews), _ALL_LIMIT_S))
        return np.cumsum([0, *(preview.length for preview in previews)])

    async def of_scenes(self, samples_s: Floats, edges_s: Floats, r_frames_s: Floats) -> Pixels:
        """Each r-frame at an encoder's size; in a brief scene, only the part in which something happens."""
        scenes = []
        for (start_s, end_s), r_frame_s in zip(pairwise(edges_s), r_frames_s, strict=True):
            first, end, middle = np.searchsorted(samples_s, [start_s, end_s, r_frame_s])
            is_brief = end_s - start_s <= change.BRIEF_S and first > 0 and end < len(samples_s)
            places = [min(middle, len(samples_s) - 1), *[first - 1, end] * bool(is_brief)]
            scenes.append([self._kept[samples_s[place]] for place in places])
        # Shielded, since cancelling kills the worker, and starting another takes longer than the job.
        return await asyncio.shield(INDEXING.run(partial(preview_jobs.squares, scenes), _LIMIT_S))
