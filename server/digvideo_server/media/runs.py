"""Which packets must be decoded to reach given frames.

None is skipped for being small: at a fixed bit rate, a camera's can be largest when nothing moves.
"""

from dataclasses import dataclass, replace

import numpy as np

from digvideo_server.core.arrays import Floats, Mask
from digvideo_server.media.timeline import MAX_REORDER, Timeline

_LONG_GOP_S, _LONG_GOP_FRAMES = 60, 300
_LONG_FOR_PIECES_FRAMES, _SHORT_FRAMES = 30, 200


@dataclass(frozen=True)
class Run:
    """One pass of the decoder, from a keyframe."""

    part: tuple[int, int, bytes]  # a Part, but for its path
    has_pts: bool
    clock_goes_back: bool
    keyframe: int  # its packet's number in the part
    keyframe_byte: int
    keyframe_size: int
    seek_stamps: list[int]  # the keyframe's, then earlier ones for demuxers that land too late
    packets_s: Floats  # from the keyframe up to the last packet that is needed, or to a long GOP's end
    wanted_s: list[float]
    pixel_aspects: list[float]  # of the wanted frames
    long_gop: int | None  # its number, if the GOP is too long to be decoded from its start for every run
    from_earlier: "Run | None" = None  # the same frames from the keyframe before


def plan(
    timeline: Timeline, frames_s: Floats, shares: int = 1, in_pieces: bool = False, short: bool = False
) -> list[Run]:
    """The runs that give these frames, whose times are sorted and distinct.

    With `shares`, frames close together are split as well, so that several workers can convert them.
    With `in_pieces`, the frames just after these will be wanted next, so even a usual GOP counts as long.
    With `short`, a run ends at a keyframe every few seconds.
    """
    keyframes = timeline.keyframes
    starts = np.maximum(np.searchsorted(keyframes["from_s"], frames_s, side="right") - 1, 0)
    parts, long = keyframes["part"][starts], _are_long(timeline, in_pieces)
    # Seek only where that skips more than a few frames.
    skipped = np.searchsorted(timeline.shown_s, keyframes["from_s"][starts[1:]])
    skipped -= np.searchsorted(timeline.shown_s, frames_s[:-1])
    shared = np.diff(np.arange(len(frames_s)) * shares // max(len(frames_s), 1)) > 0
    if short:
        shared |= np.diff(keyframes["packet"][starts] // _SHORT_FRAMES) > 0
    by_long_gop = long[starts[:-1]] | long[starts[1:]]
    breaks = np.where(by_long_gop, np.diff(starts) > 0, (skipped > MAX_REORDER) | shared)
    breaks |= np.diff(parts) > 0
    runs = []
    for frames in np.split(np.arange(len(frames_s)), np.flatnonzero(breaks) + 1):
        if len(frames):
            first, last, wanted_s = starts[frames[0]], starts[frames[-1]], frames_s[frames]
            long_gop = int(first) if long[first] else None
            follows = first and keyframes["part"][first - 1] == keyframes["part"][first]
            earlier = _run(timeline, first - 1, last, wanted_s, long_gop) if follows else None
            runs.append(replace(_run(timeline, first, last, wanted_s, long_gop), from_earlier=earlier))
    return runs


def _are_long(timeline: Timeline, in_pieces: bool) -> Mask:
    keyframes = timeline.keyframes
    lengths_s = np.diff(keyframes["from_s"], append=timeline.duration_s)
    counts = np.diff(keyframes["packet"], append=len(timeline.packets_s))
    if in_pieces:
        return counts > _LONG_FOR_PIECES_FRAMES
    return (lengths_s > _LONG_GOP_S) & (counts > _LONG_GOP_FRAMES)


def _run(timeline: Timeline, first: int, last: int, wanted_s: Floats, long_gop: int | None) -> Run:
    keyframes = timeline.keyframes
    packet, _, byte, size, _, part = keyframes[first].tolist()
    start, end, extradata, first_packet, stop, has_pts, goes_back = timeline.parts[part].tolist()
    near = keyframes[max(first - 2, 0) : first + 1][::-1]
    # In an open GOP the last frames to be shown are stored after the next keyframe.
    if last + 2 < len(keyframes):
        stop = min(stop, keyframes["packet"][last + 2] + MAX_REORDER)
    packets_s = timeline.packets_s[packet:stop]
    if long_gop is None:
        packets_s = packets_s[: np.flatnonzero(packets_s <= wanted_s[-1]).max(initial=0) + 1]
    aspects_s, aspects = timeline.pixel_aspects.T
    return Run(
        part=(start, end, bytes.fromhex(timeline.extradata[extradata])),
        has_pts=has_pts,
        clock_goes_back=goes_back,
        keyframe=packet - first_packet,
        keyframe_byte=byte,
        keyframe_size=size,
        seek_stamps=near["stamp"][near["part"] == part].tolist(),
        packets_s=packets_s,
        wanted_s=wanted_s.tolist(),
        pixel_aspects=aspects[np.searchsorted(aspects_s[1:], wanted_s, side="right")].tolist(),
        long_gop=long_gop,
    )
