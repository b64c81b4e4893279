"""A small picture of every sample, kept until the scenes are known, so that no r-frame is decoded twice."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from digvideo_server.core.arrays import Floats, Pixels
from digvideo_server.core.files import opened
from digvideo_server.indexing.scene_pictures import Preview, squares
from digvideo_server.library.tracks import Piece
from digvideo_server.media.picture import Sample
from digvideo_server.media.workers import INDEXING
from digvideo_server.method import change

_LIMIT_S = 120  # far above what a chunk of scenes takes


class Previews:
    """They stay in the files of the index's pieces, because an hour of them takes about 150 MB."""

    def __init__(self) -> None:
        self._kept: dict[float, Preview] = {}  # by time

    @staticmethod
    def of(times_s: Floats, samples: Sequence[Sample]) -> Piece:
        """Their part of a piece."""
        jpegs = {t: sample.preview for t, sample in zip(times_s, samples, strict=True) if sample.preview}
        return {
            "previews": b"".join(jpegs.values()),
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

    def jpegs(self) -> Iterator[bytes]:
        """In order."""
        for path, previews in groupby(map(self._kept.__getitem__, self.times_s()), lambda one: one.path):
            with opened(path) as file:
                yield from (os.pread(file, one.length, one.offset) for one in previews)

    def of_r_frames(self, r_frames_s: Floats) -> Iterator[tuple[int, bytes]]:
        """With their scenes' numbers."""
        return ((n, self._kept[time_s].jpeg()) for n, time_s in enumerate(r_frames_s) if time_s in self._kept)

    async def of_scenes(self, samples_s: Floats, edges_s: Floats, r_frames_s: Floats) -> Pixels:
        """Each r-frame at an encoder's size; in a brief scene, only the part in which something happens."""
        scenes = []
        for (start_s, end_s), r_frame_s in zip(pairwise(edges_s), r_frames_s, strict=True):
            first, end, middle = np.searchsorted(samples_s, [start_s, end_s, r_frame_s])
            is_brief = end_s - start_s <= change.BRIEF_S and first > 0 and end < len(samples_s)
            places = [min(middle, len(samples_s) - 1), *[first - 1, end] * bool(is_brief)]
            scenes.append([self._kept[samples_s[place]] for place in places])
        # Not here: this would be two thirds of the work of the one process that feeds the models.
        # Shielded, since cancelling kills the worker, and starting another takes longer than the job.
        return await asyncio.shield(INDEXING.run(partial(squares, scenes), _LIMIT_S))
