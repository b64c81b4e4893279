"""The track of on-screen text."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from importlib import metadata
from itertools import pairwise
from types import ModuleType

import numpy as np

from digvideo.wire.replies import Line
from digvideo_server.core.arrays import Floats, Tensors
from digvideo_server.core.concurrency import map_bounded
from digvideo_server.indexing.job import Job
from digvideo_server.indexing.lines import Lines, lines_now, make_lines, open_lines
from digvideo_server.indexing.scenes import SceneTrack
from digvideo_server.indexing.track import Track, needed
from digvideo_server.library.tracks import Piece, TrackFolder
from digvideo_server.media import picture
from digvideo_server.method import passages, sample, screens, stills
from digvideo_server.method.times import Span
from digvideo_server.models.recognition import Screen, read_screen
from digvideo_server.models.weights import Weights

_SCREENS_PER_PIECE, _AT_ONCE = 16, 2
_BESIDE_S, _EVERY_S = 0.5, 4  # for the screens at a time that a question names


class TextTrack(Track[Lines]):
    scenes: SceneTrack  # which tells the distinct screens apart
    sentence: Weights
    rapidocr: str = metadata.version("rapidocr")  # its release decides its weights
    pixels: int = 2560 * 1440

    def modules(self) -> list[ModuleType]:
        return [picture, passages, screens, stills]

    async def make(self, job: Job) -> Tensors:
        screens_s = (await needed(self.scenes, job)).screens_s
        assert screens_s is not None
        read = partial(self._read, job, screens_s[:, 0])
        pieces = await job.in_pieces("text", read, len(screens_s), 2, _SCREENS_PER_PIECE)
        found = (Screen.model_validate_json(screen) for piece, _ in pieces for screen in piece["screens"])
        lines = _lines(np.append(screens_s[:, 1], job.file.timeline.duration_s), found)
        return await make_lines(job, None, lines, _passages(lines))

    def open(self, folder: TrackFolder, arrays: Tensors) -> Lines:
        return open_lines(arrays)

    async def near(self, job: Job, spans_s: Sequence[Span]) -> Lines:
        """From the screens of those seconds alone, so that it needs no scenes."""
        timeline, lines = job.file.timeline, list[Line]()
        for span_s in spans_s:
            start_s, end_s = np.clip(np.add(span_s, [-_BESIDE_S, _BESIDE_S]), 0, timeline.duration_s)
            edges_s = np.linspace(start_s, end_s, math.ceil((end_s - start_s) / _EVERY_S) + 1)
            frames_s = sample.frames_at(timeline.shown_s, (edges_s[:-1] + edges_s[1:]) / 2)
            found = await self._screens(job, frames_s, range(len(frames_s)))
            lines += _lines(edges_s, found)
        return await lines_now(job, lines, _passages(lines))

    async def _read(self, job: Job, frames_s: Floats, span: range) -> Piece:
        found = await self._screens(job, frames_s, span)
        return {"screens": np.array([screen.model_dump_json().encode() for screen in found])}

    async def _screens(self, job: Job, frames_s: Floats, span: range) -> list[Screen]:
        jpegs = await job.file.screens(frames_s[max(span.start - 1, 0) : span.stop], self.pixels, job.gpu)
        pairs = list(zip(jpegs, [None, *jpegs], strict=False))[-len(span) :]
        return await map_bounded(lambda pair: read_screen(job.models.infer, *pair), pairs, _AT_ONCE)


def _lines(edges_s: Floats, found: Iterable[Screen]) -> list[Line]:
    shown = zip(pairwise(edges_s), found, strict=True)
    return screens.lines_of((*span_s, screen.read, screen.unchanged) for span_s, screen in shown)


def _passages(lines: list[Line]) -> list[passages.Passage]:
    return [passages.Passage("text", [line]) for line in lines]
