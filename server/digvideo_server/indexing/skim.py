"""The track of a few screens from all over a video: what it has to say if nobody speaks."""

import re
from importlib import metadata
from types import ModuleType

import numpy as np

from digvideo.wire.replies import Line
from digvideo_server.core.arrays import Tensors
from digvideo_server.indexing.job import Job
from digvideo_server.indexing.lines import Lines, make_lines, open_lines
from digvideo_server.indexing.track import Track
from digvideo_server.library.tracks import TrackFolder
from digvideo_server.media import picture
from digvideo_server.method import sample, screens
from digvideo_server.method.passages import Passage
from digvideo_server.models.recognition import read_screen
from digvideo_server.models.weights import Weights

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d]{3,}")


class Skim(Track[Lines]):
    """It needs no scenes, so it takes as long at any length. It is empty unless most screens have words."""

    sentence: Weights
    rapidocr: str = metadata.version("rapidocr")
    pixels: int = 1920 * 1080
    count: int = 12
    least_words: int = 5  # more than a camera's clock or a channel's logo has

    def modules(self) -> list[ModuleType]:
        return [picture, sample, screens]

    async def make(self, job: Job) -> Tensors:
        lines = await self._read(job)
        return await make_lines(job, None, lines, [Passage("text", [line]) for line in lines])

    def open(self, folder: TrackFolder, arrays: Tensors) -> Lines:
        return open_lines(arrays)

    async def _read(self, job: Job) -> list[Line]:
        timeline, lines, blank = job.file.timeline, dict[str, Line](), 0
        times_s = sample.choose_frames(timeline.shown_s, np.array([[0, timeline.duration_s]]), self.count)
        for done, time_s in enumerate(times_s):
            job.report("text", done, len(times_s))
            (jpeg,) = await job.file.screens(times_s[done : done + 1], self.pixels, job.gpu)
            screen = await read_screen(job.models.infer, jpeg, None)
            top = screens.lines_of([(time_s, time_s, screen.read, [])])[:1]
            if top and len(words := _WORD.findall(top[0].text)) >= self.least_words:
                lines.setdefault("".join(words), top[0])
            elif (blank := blank + 1) > len(times_s) / 2:
                return []
        return list(lines.values())
