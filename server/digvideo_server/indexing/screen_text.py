"""The track of on-screen text."""

from functools import partial
from importlib import metadata
from types import ModuleType

import numpy as np

from digvideo_server.core.arrays import Floats, Tensors
from digvideo_server.indexing.job import Job
from digvideo_server.indexing.lines import Lines, make_lines, open_lines
from digvideo_server.indexing.scenes import SceneTrack
from digvideo_server.indexing.track import Track, needed
from digvideo_server.library.tracks import Piece, TrackFolder
from digvideo_server.media import picture
from digvideo_server.method import passages, screens, stills
from digvideo_server.models.recognition import Screen, read_screen
from digvideo_server.models.weights import Weights

_SCREENS_PER_PIECE = 16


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
        spans_s = zip(screens_s[:, 1], [*screens_s[1:, 1], job.file.timeline.duration_s], found, strict=True)
        lines = screens.lines_of((start_s, end_s, s.read, s.unchanged) for start_s, end_s, s in spans_s)
        return await make_lines(job, None, lines, [passages.Passage("text", [line]) for line in lines])

    def open(self, folder: TrackFolder, arrays: Tensors) -> Lines:
        return open_lines(arrays)

    async def _read(self, job: Job, frames_s: Floats, span: range) -> Piece:
        jpegs = await job.file.screens(frames_s[max(span.start - 1, 0) : span.stop], self.pixels, job.gpu)
        pairs = list(zip(jpegs, [None, *jpegs], strict=False))[-len(span) :]
        found = [await read_screen(job.models.infer, *pair) for pair in pairs]
        return {"screens": np.array([screen.model_dump_json().encode() for screen in found])}
