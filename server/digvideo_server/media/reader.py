"""Decode chosen frames. This runs in a worker."""

import math
from collections.abc import Callable, Container, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from digvideo_server.core.concurrency import CORES
from digvideo_server.media import bookmarks
from digvideo_server.media.container import Feed, Part, naming_faults, open_video
from digvideo_server.media.passes import Pass
from digvideo_server.media.picture import Shown
from digvideo_server.media.runs import Run
from digvideo_server.media.seeking import seek

_GPU_KEPT_S = 2
_PIECE_THREADS = min(CORES, 4)
_PIECE_KEPT_S = 30  # every seek leaves a decoder behind, and one of 4K holds hundreds of megabytes


@dataclass
class Decoded[T]:
    pictures: list[T] = field(default_factory=list)
    damaged_s: list[float] = field(default_factory=list)


def read[T](
    path: Path, runs: Sequence[Run], convert: Callable[[Shown], T], rough: bool = False
) -> Decoded[T]:
    return _Reading(path, rough=rough).through(runs, convert)


def read_on_gpu[T](gpu: int, path: Path, runs: Sequence[Run], convert: Callable[[Shown], T]) -> Decoded[T]:
    """A hardware decoder is slow to make, so the next job for this file takes it over."""
    left = bookmarks.take(path, math.inf)
    bookmarks.drop_all()
    return _Reading(path, gpu, kept_s=_GPU_KEPT_S, feed=left.feed if left else None).through(runs, convert)


def read_once[T](path: Path, runs: Sequence[Run], convert: Callable[[Shown], T]) -> Decoded[T]:
    """For a piece: `convert` gets each frame just once and in order, and only the last GOP is kept open."""
    # Without timestamps a frame is known by its decoder's delay, to which threads would add.
    threads = _PIECE_THREADS if all(run.has_pts for run in runs) else 1
    reading = _Reading(
        path, threads=threads, kept_s=_PIECE_KEPT_S, done_with={run.long_gop for run in runs[:-1]}
    )
    return reading.through([replace(run, from_earlier=None) for run in runs], convert)


@dataclass
class _Reading:
    """Runs share an open file for as long as they are in one part of it."""

    path: Path
    gpu: int | None = None
    rough: bool = False
    threads: int = 1
    kept_s: float = 600  # a decoder that is left for the next job
    done_with: Container[int | None] = ()  # long GOPs in which nobody will go on
    feed: Feed | None = None

    def through[T](self, runs: Sequence[Run], convert: Callable[[Shown], T]) -> Decoded[T]:
        result: Decoded[T] = Decoded()
        with naming_faults(), closing(self):
            for run in runs:
                decoded = self._decode(run, convert, is_last=run is runs[-1])
                result.pictures += decoded.pictures
                result.damaged_s += decoded.damaged_s
        return result

    def _decode[T](self, run: Run, convert: Callable[[Shown], T], is_last: bool) -> Decoded[T]:
        # Frames shown before the keyframe belong to the GOP before, and are expected to fail.
        trusted_from_s = max(min(run.packets_s[0], run.wanted_s[0]), 0)

        def take(decoding: Pass) -> Decoded[T]:
            shown = map(Shown, decoding.on_screen(run.wanted_s), run.pixel_aspects)
            pictures = list(map(convert, shown))
            return Decoded(pictures, [time_s for time_s in decoding.damaged_s if time_s >= trusted_from_s])

        key = self.path, self.rough, run.long_gop
        if run.long_gop is not None and (decoding := bookmarks.take(key, run.wanted_s[0])):
            self.close()
            self.feed = decoding.feed
            decoded = take(decoding)
        else:
            decoded = take(decoding := self._start(run))
            # Some keyframes are not clean starts. Only what also fails with a run-up is damage.
            if decoded.damaged_s and run.from_earlier:
                decoding.end()
                decoded = take(decoding := self._start(run.from_earlier))
        if run.long_gop is not None and run.long_gop not in self.done_with:
            bookmarks.leave(key, decoding, self.kept_s)
            self.feed = None
            return decoded
        decoding.end()
        if is_last and self.gpu is not None and not decoded.damaged_s:
            bookmarks.leave(self.path, decoding, self.kept_s)
            self.feed = None
        return decoded

    def close(self) -> None:
        if self.feed:
            self.feed.close()

    def _start(self, run: Run) -> Pass:
        part, feed = Part(self.path, *run.part), self.feed
        if not feed or feed.part != part:
            feed = self._open(part)
            if not part.extradata:  # decoders learn some encoders' quirks only from the first packet
                feed.decode(next(feed.packets()))
        if (packets := seek(feed, run)) is None:
            feed = self._open(part)
            packets = islice(feed.packets(), run.keyframe, None)
        return Pass(feed, packets, run)

    def _open(self, part: Part) -> Feed:
        self.close()
        self.feed = open_video(part, self.gpu, self.rough, self.threads)
        return self.feed
