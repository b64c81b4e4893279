"""A video file as the rest of the server sees it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import av
import numpy as np

from digvideo.wire import Segment
from digvideo_server.arrays import Floats
from digvideo_server.concurrency import map_bounded
from digvideo_server.video import picture, reader
from digvideo_server.video.runs import Run, plan
from digvideo_server.video.timeline import Timeline, scan
from digvideo_server.video.workers import INDEXING, QUICK, WORKERS, Pool

T = TypeVar("T")
_RUNS_PER_JOB, _FRAMES_WORTH_A_RUN = 16, 16
_ROUGH_FROM_SIDE, _ROUGH_UP_TO_GOP = 640, 300
# Time limits, far above what a healthy file needs.
_BASE_LIMIT_S = 60
_SLOWEST_BYTES_PER_S = 5e6
_SLOWEST_PIXELS_PER_S = 5e6


async def read_timeline(path: Path) -> Timeline:
    return await QUICK.run(partial(scan, path), _BASE_LIMIT_S + path.stat().st_size / _SLOWEST_BYTES_PER_S)


@dataclass(frozen=True)
class VideoFile:
    """Pictures by time. Every time must be that of a frame; they may repeat and come in any order."""

    path: Path
    timeline: Timeline
    damaged_s: set[float] = field(default_factory=set)  # what decoding has met so far

    def unreadable(self) -> list[Segment]:
        return [Segment(start_s=start, end_s=end) for start, end in self.timeline.unreadable(self.damaged_s)]

    async def jpegs(self, frames_s: Floats, max_pixels: int | None) -> list[bytes]:
        """In software: for a few scattered frames, setting up a hardware decoder is the larger cost."""
        convert = partial(picture.as_jpeg, display=self.timeline.display, max_pixels=max_pixels)
        distinct_s, places = np.unique(frames_s, return_inverse=True)
        # Frames close together make one run, which would leave all their converting to one worker.
        shares_s = np.array_split(distinct_s, min(len(distinct_s) // _FRAMES_WORTH_A_RUN, WORKERS) or 1)
        runs = [run for share_s in shares_s for run in plan(self.timeline, share_s)]
        # Two jobs each, so that none waits long for another.
        step = min(len(runs) // (2 * WORKERS), _RUNS_PER_JOB) or 1
        jobs = [runs[i : i + step] for i in range(0, len(runs), step)]
        parts = await map_bounded(lambda job: self._read(QUICK, job, convert, gpu=None), jobs, WORKERS)
        jpegs = [jpeg for part, _ in parts for jpeg in part]
        return [jpegs[place] for place in places]

    async def samples(
        self, frames_s: Floats, framing: picture.Framing, gpu: int | None
    ) -> tuple[list[picture.Sample], reader.Decoder]:
        convert = partial(picture.as_sample, display=self.timeline.display, framing=framing)
        distinct_s, places = np.unique(frames_s, return_inverse=True)
        rough = framing.one_pass and self._may_decode_roughly()
        samples, decoder = await self._read(INDEXING, plan(self.timeline, distinct_s), convert, gpu, rough)
        return [samples[place] for place in places], decoder

    def _may_decode_roughly(self) -> bool:
        """Its errors add up until the next keyframe, and show unless the picture is scaled well down."""
        gops = np.diff(self.timeline.keyframes["packet"], append=len(self.timeline.packets_s))
        return bool(min(self.timeline.display.size) >= _ROUGH_FROM_SIDE and gops.max() <= _ROUGH_UP_TO_GOP)

    async def _read(
        self,
        pool: Pool,
        runs: list[Run],
        convert: Callable[[av.VideoFrame], T],
        gpu: int | None,
        rough: bool = False,
    ) -> tuple[list[T], reader.Decoder]:
        pixels = sum(len(run.packets_s) for run in runs) * self.timeline.width * self.timeline.height
        limit_s = _BASE_LIMIT_S + pixels / _SLOWEST_PIXELS_PER_S
        job = partial(reader.read_preferring, gpu, self.path, runs, convert, rough)
        decoded, decoder = await pool.run(job, limit_s)
        self.damaged_s.update(decoded.damaged_s)
        return decoded.pictures, decoder
