"""Make one piece of a clip or of playback: choose its frames, and have a worker encode them."""

import math
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from digvideo.wire.clock import clock
from digvideo.wire.errors import InvalidRequest
from digvideo.wire.pieces import TICKS_PER_S, Join, Piece
from digvideo.wire.video_requests import Cut
from digvideo_server.core.arrays import Floats
from digvideo_server.media.aac import encode_sound
from digvideo_server.media.file import VideoFile
from digvideo_server.media.h264 import Encoding, encode_pictures
from digvideo_server.media.picture import Size
from digvideo_server.media.planes import even
from digvideo_server.media.runs import plan
from digvideo_server.media.timeline import Timeline
from digvideo_server.media.workers import PIECES
from digvideo_server.method.sample import frames_at

_ROUNDED_S = 0.05  # a video's length is printed to a tenth of a second, and may be typed as it was printed
_LONGEST_SIDE = 8192  # that H.264's levels allow
_EARLIEST = 0.9  # of its period: on a rounded clock a frame can come that early
_FULL_HD = 1920 * 1080


class _Purpose(NamedTuple):
    preset: str
    crf: int
    max_pixels: int
    max_fps: float
    longest_frame_s: float
    lengths_s: tuple[float, ...]  # of the first pieces, and last of all the others
    piece_pixels: int


_CLIP = _Purpose("veryfast", 19, 4096 * 2304, 1000, math.inf, (5,), 240 * _FULL_HD)
# A browser's decoder shows a frame only once it has a few more, so one that is held is repeated.
# Pieces start short, so that the first shows soon and each is there before the last has been played.
_PLAYBACK = _Purpose("superfast", 25, _FULL_HD, 30, 0.125, (0.5, 0.5, 0.75, 1, 1.5, 2), 60 * _FULL_HD)


async def cut_piece(file: VideoFile, cut: Cut) -> Piece:
    timeline, purpose = file.timeline, _PLAYBACK if cut.end_s is None else _CLIP
    last_s = _checked_end_s(timeline, cut)
    size = _fitted(timeline.display, purpose.max_pixels)
    edges_s = _edges_s(timeline, cut, last_s, purpose, purpose.piece_pixels // math.prod(size))
    start_s, end_s = cut.start_s, float(edges_s[-1])
    frames_s, repeats = np.unique(frames_at(timeline.shown_s, edges_s[:-1]), return_counts=True)
    fps = min(max(round(len(timeline.shown_s) / timeline.duration_s), 1), int(purpose.max_fps))
    encoding = Encoding(timeline.display, size, fps, purpose.preset, purpose.crf)
    runs = plan(timeline, frames_s, in_pieces=True)
    pictures = partial(encode_pictures, file.path, runs, repeats.tolist(), _ticks(edges_s), encoding)
    # A clip's first sound is whole only with the packet before it. In playback that could come before 0.
    run_up = cut.end_s is not None and not cut.join
    sound = partial(encode_sound, file.path, timeline, start_s, end_s, cut.join, run_up)
    worker = cut.join.worker if cut.join else PIECES.idlest()
    heard, lag_s = await PIECES.run(sound, file.scan_limit_s(), worker)
    return Piece(
        start_s=start_s,
        end_s=end_s,
        pictures=await PIECES.run(pictures, file.decode_limit_s(runs), worker),
        sound=heard,
        join=Join(number=_number(cut) + 1, worker=worker, sound_lag_s=lag_s) if end_s < last_s else None,
    )


def _number(cut: Cut) -> int:
    return cut.join.number if cut.join else 0


def _checked_end_s(timeline: Timeline, cut: Cut) -> float:
    duration_s = timeline.duration_s
    end_s = duration_s if cut.end_s is None else cut.end_s
    for name, time_s, is_past in (
        ("start_s", cut.start_s, round(cut.start_s * TICKS_PER_S) >= round(duration_s * TICKS_PER_S)),
        ("end_s", end_s, end_s > duration_s + _ROUNDED_S),
    ):
        if is_past:
            raise InvalidRequest(f"{name}: the video ends at {clock(duration_s)} (got {clock(time_s)})")
    return min(end_s, duration_s)


def _fitted(display: Size, max_pixels: int) -> Size:
    scale = min(math.sqrt(max_pixels / math.prod(display)), _LONGEST_SIDE / max(display), 1)
    return even((display[0] * scale, display[1] * scale))


def _edges_s(timeline: Timeline, cut: Cut, last_s: float, purpose: _Purpose, most_frames: int) -> Floats:
    """When each of the piece's frames starts, and when the last one ends."""
    length_s = purpose.lengths_s[: _number(cut) + 1][-1]
    until_s = min(cut.start_s + length_s, last_s)
    first = np.searchsorted(timeline.shown_s, cut.start_s, side="right")
    stop = np.searchsorted(timeline.shown_s, until_s)
    following_s = min(timeline.shown_s[stop], last_s) if stop < len(timeline.shown_s) else last_s
    end_s = following_s if following_s < until_s + length_s else until_s  # unless a frame is held for long
    edges_s, kept_s = [cut.start_s], timeline.shown_s[first - 1] if first else -math.inf
    for time_s in [*timeline.shown_s[first:stop].tolist(), end_s]:
        while time_s - edges_s[-1] > 2 * purpose.longest_frame_s:
            edges_s.append(edges_s[-1] + purpose.longest_frame_s)
        if time_s == end_s or time_s - kept_s > _EARLIEST / purpose.max_fps:
            edges_s.append(kept_s := time_s)
    return np.array(edges_s[: most_frames + 1])


def _ticks(edges_s: Floats) -> list[int]:
    """Each frame lasts one at least."""
    ticks = (round(time_s * TICKS_PER_S) for time_s in edges_s.tolist())
    return list(accumulate(ticks, lambda before, tick: max(before + 1, tick)))
