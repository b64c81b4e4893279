"""A video file as the rest of the server sees it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import batched, groupby
from pathlib import Path

import numpy as np

from digvideo.wire.replies import Line, Segment
from digvideo_server.core.arrays import Floats
from digvideo_server.core.concurrency import map_bounded
from digvideo_server.media import picture, reader, side_streams
from digvideo_server.media.cards import Decoder, card
from digvideo_server.media.runs import Run, plan
from digvideo_server.media.scan import scan
from digvideo_server.media.timeline import Timeline
from digvideo_server.media.workers import INDEXING, QUICK, WORKERS, Pool

_RUNS_PER_JOB, _FRAMES_WORTH_A_RUN = 16, 16
_ROUGH_FROM_SIDE, _ROUGH_UP_TO_GOP = 640, 300
# Time limits, far above what a healthy file needs.
_BASE_LIMIT_S = 60
_SLOWEST_BYTES_PER_S = 5e6
_SLOWEST_PIXELS_PER_S = 5e6
_SLOWEST_SOUND_RATE = 10  # times real time


async def read_timeline(path: Path) -> Timeline:
    return await QUICK.run(partial(scan, path), _limit_s(path))


def _limit_s(path: Path) -> float:
    return _BASE_LIMIT_S + path.stat().st_size / _SLOWEST_BYTES_PER_S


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
        runs = plan(self.timeline, distinct_s, min(len(distinct_s) // _FRAMES_WORTH_A_RUN, WORKERS) or 1)
        # Two jobs each, so that none waits long for another.
        jobs = _jobs(runs, min(len(runs) // (2 * WORKERS), _RUNS_PER_JOB) or 1)
        read = partial(self._read, QUICK, convert, False)
        jpegs = self._joined(await map_bounded(read, jobs, WORKERS))
        return [jpegs[place] for place in places]

    async def screens(self, frames_s: Floats, max_pixels: int, gpu: int | None) -> list[bytes]:
        """Frames for an index, which may be many."""
        convert = partial(picture.as_jpeg, display=self.timeline.display, max_pixels=max_pixels)
        jpegs, _ = await self._for_an_index(frames_s, convert, gpu, rough=False)
        return jpegs

    async def samples(
        self, frames_s: Floats, framing: picture.Framing, gpu: int | None
    ) -> tuple[list[picture.Sample], Counter[Decoder]]:
        """With how many each decoder gave. With a GPU, the pictures must not depend on which did."""
        convert = partial(picture.as_sample, display=self.timeline.display, framing=framing)
        rough = gpu is None and framing.one_pass and not framing.frame_pixels and self._may_decode_roughly()
        return await self._for_an_index(frames_s, convert, gpu, rough)

    async def write_sound(self, target: Path) -> None:
        limit_s = _limit_s(self.path) + self.timeline.duration_s / _SLOWEST_SOUND_RATE
        await INDEXING.run(partial(side_streams.write_sound, self.path, self.timeline, target), limit_s)

    async def subtitle_languages(self) -> list[str | None]:
        return await QUICK.run(partial(side_streams.subtitle_languages, self.path), _BASE_LIMIT_S)

    async def subtitles(self, number: int) -> list[Line]:
        read = partial(side_streams.read_subtitles, self.path, self.timeline, number)
        return await INDEXING.run(read, _limit_s(self.path))

    def scan_limit_s(self) -> float:
        return _limit_s(self.path)

    def decode_limit_s(self, runs: list[Run]) -> float:
        pixels = sum(len(run.packets_s) for run in runs) * self.timeline.width * self.timeline.height
        return _BASE_LIMIT_S + pixels / _SLOWEST_PIXELS_PER_S

    def _may_decode_roughly(self) -> bool:
        """Its errors add up until the next keyframe, and show unless the picture is scaled well down."""
        gops = np.diff(self.timeline.keyframes["packet"], append=len(self.timeline.packets_s))
        return bool(min(self.timeline.display) >= _ROUGH_FROM_SIDE and gops.max() <= _ROUGH_UP_TO_GOP)

    async def _for_an_index[T](
        self, frames_s: Floats, convert: Callable[[picture.Shown], T], gpu: int | None, rough: bool
    ) -> tuple[list[T], Counter[Decoder]]:
        distinct_s, places = np.unique(frames_s, return_inverse=True)
        pixels, decoders = self.timeline.width * self.timeline.height, Counter[Decoder]()

        async def read(runs: list[Run]) -> reader.Decoded[T]:
            in_software = partial(self._read, INDEXING, convert, rough, runs)
            if gpu is None:
                decoded, decoder = await in_software(), Decoder("software", "no GPU is set to decode")
            else:
                limit_s = self.decode_limit_s(runs)
                decoded, decoder = await card(gpu).read(
                    self.path, pixels, runs, convert, limit_s, in_software
                )
            decoders[decoder] += len(decoded.pictures)
            return decoded

        # With a GPU in short jobs, so that each decoder takes as many as it has time for.
        runs = plan(self.timeline, distinct_s, short=gpu is not None)
        jobs = _jobs(runs, len(runs) if gpu is None else 1)
        pictures = self._joined(await map_bounded(read, jobs, len(jobs)))
        return [pictures[place] for place in places], decoders

    async def _read[T](
        self, pool: Pool, convert: Callable[[picture.Shown], T], rough: bool, runs: list[Run]
    ) -> reader.Decoded[T]:
        lane = None if (gop := runs[0].long_gop) is None else hash(self.path) + gop
        return await pool.run(
            partial(reader.read, self.path, runs, convert, rough), self.decode_limit_s(runs), lane
        )

    def _joined[T](self, parts: list[reader.Decoded[T]]) -> list[T]:
        self.damaged_s.update(time_s for part in parts for time_s in part.damaged_s)
        return [one for part in parts for one in part.pictures]


def _jobs(runs: list[Run], most: int) -> list[list[Run]]:
    """In order, and each long GOP's apart, since it has to go to the worker that is part-way through it."""
    groups = groupby(runs, lambda run: run.long_gop)
    return [list(job) for _, group in groups for job in batched(group, most)]
