"""A video file as the rest of the server sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import av
import numpy as np

from digvideo_server.arrays import Floats, Pixels
from digvideo_server.concurrency import map_bounded
from digvideo_server.video import picture, reader
from digvideo_server.video.timeline import Timeline, scan
from digvideo_server.video.workers import WORKERS, in_worker

T = TypeVar("T")
_RUNS_PER_JOB = 16
# Time limits, far above what a healthy file needs.
_BASE_LIMIT_S = 60
_SLOWEST_BYTES_PER_S = 5e6
_SLOWEST_PIXELS_PER_S = 5e6


async def read_timeline(path: Path) -> Timeline:
    return await in_worker(partial(scan, path), _BASE_LIMIT_S + path.stat().st_size / _SLOWEST_BYTES_PER_S)


@dataclass(frozen=True)
class VideoFile:
    """Pictures by time. Every time must be that of a frame; they may repeat and come in any order."""

    path: Path
    timeline: Timeline

    async def jpegs(self, frames_s: Floats, max_pixels: int | None) -> list[bytes]:
        convert = partial(picture.as_jpeg, display=self._display, max_pixels=max_pixels)
        return await self._read(frames_s, convert, jobs=WORKERS)

    async def encoder_inputs(self, frames_s: Floats, centre_crop: bool) -> Pixels:
        convert = partial(picture.as_encoder_input, display=self._display, centre_crop=centre_crop)
        return np.stack(await self._read(frames_s, convert, jobs=1))

    @property
    def _display(self) -> picture.Size:
        return self.timeline.width, self.timeline.height

    async def _read(self, frames_s: Floats, convert: Callable[[av.VideoFrame], T], jobs: int) -> list[T]:
        async def read(runs: list[reader.Run]) -> list[T]:
            pixels = sum(len(run.packets_s) for run in runs) * np.prod(self._display)
            limit_s = _BASE_LIMIT_S + float(pixels) / _SLOWEST_PIXELS_PER_S
            return await in_worker(partial(reader.read, self.path, runs, convert), limit_s)

        distinct_s, places = np.unique(frames_s, return_inverse=True)
        runs = reader.plan(self.timeline, distinct_s)
        step = min(len(runs) // jobs, _RUNS_PER_JOB) or 1
        parts = await map_bounded(read, [runs[i : i + step] for i in range(0, len(runs), step)], jobs)
        pictures = [picture for part in parts for picture in part]
        return [pictures[place] for place in places]
