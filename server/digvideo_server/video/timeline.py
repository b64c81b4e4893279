"""When each frame is shown, read once from the packets' timestamps without decoding them."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from digvideo.errors import UnreadableVideo
from digvideo_server.arrays import Floats
from digvideo_server.video.container import Packet, decode, open_video, packets
from digvideo_server.video.picture import display_size

_PACKET = np.dtype(
    [
        ("pts", "f8"),
        ("dts", "f8"),
        ("length", "f8"),
        ("byte", "i8"),
        ("size", "i8"),
        ("key", "?"),
        ("cut", "?"),
    ]
)
_KEYFRAME = np.dtype([("packet", "i8"), ("from_s", "f8"), ("byte", "i8"), ("size", "i8"), ("stamp", "i8")])
_UNSTATED_FRAME_S = 0.04
MAX_REORDER = 16  # frames; the most that H.264 and HEVC allow


@dataclass(frozen=True)
class Timeline:
    shown_s: Floats  # every frame's time, sorted
    packets_s: Floats  # every packet's time, in the file's order
    keyframes: NDArray[Any]  # of _KEYFRAME: where decoding can start, and how to seek there
    duration_s: float
    width: int
    height: int
    has_pts: bool  # False where the container gives only the order of decoding, as AVI does


def scan(path: Path) -> Timeline:
    with open_video(path) as (container, stream):
        rows: NDArray[Any] = np.fromiter(map(_describe, packets(container, stream)), _PACKET)
        has_pts = container.format.name != "avi" and not np.isnan(rows["pts"]).any()
        may_restart = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
        tick_s = float(stream.time_base or 0)
    first_packet, (width, height) = _first_frame(path)

    lengths = np.where(rows["length"] > 0, rows["length"], _UNSTATED_FRAME_S / tick_s)
    stamps = rows["pts"] if has_pts else _fill_missing(rows["dts"], lengths)
    if may_restart:
        stamps = stamps + _restart_offsets(_fill_missing(rows["dts"], lengths), lengths)
    times_s = np.round((stamps - stamps[first_packet]) * tick_s, 6)
    visible = (times_s >= 0) & ~rows["cut"]
    duration_s = round(float((times_s + lengths * tick_s)[visible].max()), 6)
    # With no pts, the frames shown just after a keyframe's slot may still need the GOP before it.
    keyframes = _keyframes(rows, times_s, usable_after=0 if has_pts else MAX_REORDER)
    return Timeline(np.unique(times_s[visible]), times_s, keyframes, duration_s, width, height, has_pts)


def _describe(packet: Packet) -> tuple[object, ...]:
    stamps = (np.nan if stamp is None else stamp for stamp in (packet.pts, packet.dts))
    return (
        *stamps,
        packet.duration or 0,
        -1 if packet.pos is None else packet.pos,
        packet.size,
        packet.is_keyframe,
        packet.is_discard,
    )


def _first_frame(path: Path) -> tuple[int, tuple[int, int]]:
    """Its packet and display size. A recording that starts mid-GOP has packets that no player shows."""
    with open_video(path) as (container, stream):
        for number, packet in enumerate(chain(packets(container, stream), [None])):
            if packet is not None:
                packet.pts = number
            for frame in decode(stream, packet):
                return frame.pts or 0, display_size(stream, frame)
    raise UnreadableVideo("the video has no frame that can be decoded")


def _fill_missing(stamps: Floats, lengths: Floats) -> Floats:
    """A packet with no timestamp follows on from the one before."""
    elapsed = np.cumsum(lengths) - lengths
    known = ~np.isnan(stamps)
    if not known.any():
        return elapsed
    nearest = np.maximum.accumulate(np.where(known, np.arange(len(stamps)), known.argmax()))
    filled: Floats = stamps[nearest] + elapsed - elapsed[nearest]
    return filled


def _restart_offsets(dts: Floats, lengths: Floats) -> Floats:
    """Where the clock jumps back, as in joined MPEG-TS files, playback simply goes on."""
    steps = np.diff(dts, prepend=dts[0])
    return np.cumsum(np.where(steps < 0, lengths - steps, 0))


def _keyframes(rows: NDArray[Any], times_s: Floats, usable_after: int) -> NDArray[Any]:
    numbers = np.union1d([0], np.flatnonzero(rows["key"]))
    from_s = np.maximum.accumulate(np.append(times_s, np.inf).take(numbers + usable_after, mode="clip"))
    keys = rows[numbers]
    stamps = np.nan_to_num(np.where(np.isnan(keys["pts"]), keys["dts"], keys["pts"]))
    # MPEG-PS gives only some packets a place in the file: the next one that has it bounds the others.
    places = np.where(rows["byte"] < 0, np.iinfo(np.int64).max, rows["byte"])
    bytes_ = np.minimum.accumulate(places[::-1])[::-1][numbers]
    return np.fromiter(zip(numbers, from_s, bytes_, keys["size"], stamps, strict=True), _KEYFRAME)
