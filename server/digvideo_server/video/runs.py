"""Which packets must be decoded to reach given frames."""

from dataclasses import dataclass, replace

import numpy as np

from digvideo_server.arrays import Floats
from digvideo_server.video.timeline import MAX_REORDER, Timeline


@dataclass(frozen=True)
class Run:
    """One pass of the decoder, from a keyframe."""

    keyframe: int  # its packet's number
    keyframe_byte: int
    keyframe_size: int
    seek_stamps: list[int]  # the keyframe's, then earlier ones for demuxers that land too late
    packets_s: list[float]  # from the keyframe up to the last packet that is needed
    wanted_s: list[float]
    has_pts: bool
    from_earlier: "Run | None" = None  # the same frames from the keyframe before


def plan(timeline: Timeline, frames_s: Floats) -> list[Run]:
    """The runs that give these frames, whose times are sorted and distinct."""
    starts = np.maximum(np.searchsorted(timeline.keyframes["from_s"], frames_s, side="right") - 1, 0)
    # Seek only where that skips more than a few frames.
    skipped = np.searchsorted(timeline.shown_s, timeline.keyframes["from_s"][starts[1:]])
    skipped -= np.searchsorted(timeline.shown_s, frames_s[:-1])
    runs = []
    for frames in np.split(np.arange(len(frames_s)), np.flatnonzero(skipped > MAX_REORDER) + 1):
        if len(frames):
            first, last, wanted_s = starts[frames[0]], starts[frames[-1]], frames_s[frames]
            earlier = _run(timeline, first - 1, last, wanted_s) if first else None
            runs.append(replace(_run(timeline, first, last, wanted_s), from_earlier=earlier))
    return runs


def _run(timeline: Timeline, first: int, last: int, wanted_s: Floats) -> Run:
    keyframes = timeline.keyframes
    packet, _, byte, size, _ = keyframes[first].tolist()
    stamps = keyframes["stamp"][max(first - 2, 0) : first + 1][::-1].tolist()
    # In an open GOP the last frames to be shown are stored after the next keyframe.
    end = keyframes["packet"][last + 2] + MAX_REORDER if last + 2 < len(keyframes) else None
    packets_s = timeline.packets_s[packet:end]
    packets_s = packets_s[: np.flatnonzero(packets_s <= wanted_s[-1]).max(initial=0) + 1]
    return Run(packet, byte, size, stamps, packets_s.tolist(), wanted_s.tolist(), timeline.has_pts)
