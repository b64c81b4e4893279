"""When each frame is shown, read once from the packets' timestamps without decoding them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from digvideo import limits
from digvideo.errors import UnreadableVideo
from digvideo_server.arrays import Floats
from digvideo_server.video.container import Source, open_video
from digvideo_server.video.picture import Display, display_of

_PACKET = np.dtype(
    [
        ("pts", "f8"),
        ("dts", "f8"),
        ("length", "f8"),
        ("byte", "i8"),
        ("size", "i8"),
        ("key", "?"),
        ("cut", "?"),
        ("fault", "?"),
    ]
)
_KEYFRAME = np.dtype([("packet", "i8"), ("from_s", "f8"), ("byte", "i8"), ("size", "i8"), ("stamp", "i8")])
_UNSTATED_FRAME_S = 0.04
_JOIN_GAP_S = 10
READER_VERSION = 2  # raise it when a file comes to give other times or other pictures
MAX_REORDER = 16  # frames; the most that H.264 and HEVC allow


@dataclass(frozen=True)
class Timeline:
    shown_s: Floats  # every frame's time, sorted
    packets_s: Floats  # every packet's time, in the file's order
    keyframes: NDArray[Any]  # of _KEYFRAME: where decoding can start, and how to seek there
    duration_s: float
    width: int
    height: int
    pixel_aspect: float
    has_pts: bool  # False where the container gives only the order of decoding, as AVI does
    damaged_s: Floats  # where the container is damaged; damage inside packets shows only in decoding
    promised_s: float  # the header's duration if the file was cut off, else the real one

    @property
    def display(self) -> Display:
        return Display((self.width, self.height), self.pixel_aspect)

    def unreadable(self, more_damaged_s: Iterable[float] = ()) -> list[tuple[float, float]]:
        """The spans that do not show what was recorded. Damage lasts until the next keyframe."""
        starts_s = np.unique(np.clip([*self.damaged_s, *more_damaged_s], 0, self.shown_s[-1]))
        keyframes_s = np.append(self.keyframes["from_s"], np.inf)
        ends_s = keyframes_s[np.searchsorted(keyframes_s, starts_s, side="right")].clip(max=self.duration_s)
        spans: list[tuple[float, float]] = []
        for start_s, end_s in [*zip(starts_s, ends_s, strict=True), (self.duration_s, self.promised_s)]:
            if spans and start_s <= spans[-1][1]:
                start_s = spans.pop()[0]
            spans.append((float(start_s), float(end_s)))
        return [(start_s, end_s) for start_s, end_s in spans if start_s < end_s]


def scan(path: Path) -> Timeline:
    limits.check_size(path.stat().st_size)
    first_packet, ((width, height), pixel_aspect) = _first_frame(path)
    with open_video(path) as source:
        container, tick_s = source.container, float(source.stream.time_base or 0)
        rows: NDArray[Any] = np.fromiter(_describe_packets(source, tick_s), _PACKET)
        rows, cut_off = rows[:-1], rows[-1]["fault"]
        has_pts = container.format.name != "avi" and not np.isnan(rows["pts"]).any()
        may_restart = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
        header_s = (container.duration or 0) / av.time_base

    lengths = np.where(rows["length"] > 0, rows["length"], _UNSTATED_FRAME_S / tick_s)
    dts = _fill_missing(rows["dts"], lengths)
    stamps = rows["pts"] if has_pts else dts
    if may_restart:
        offsets = _join_offsets(dts, lengths, rows["key"], _JOIN_GAP_S / tick_s)
        stamps = stamps + offsets
        for join in np.flatnonzero(np.diff(offsets)):  # packet counters jump there too, with nothing lost
            rows["fault"][max(join - 1, 0) : join + 2] = False
    times_s = np.round((stamps - stamps[first_packet]) * tick_s, 6)
    visible = (times_s >= 0) & ~rows["cut"]
    duration_s = round(float((times_s + lengths * tick_s)[visible].max()), 6)
    limits.check_length(duration_s, len(rows))
    return Timeline(
        shown_s=np.unique(times_s[visible]),
        packets_s=times_s,
        # With no pts, the frames shown just after a keyframe's slot may still need the GOP before it.
        keyframes=_keyframes(rows, times_s, usable_after=0 if has_pts else MAX_REORDER),
        duration_s=duration_s,
        width=width,
        height=height,
        pixel_aspect=pixel_aspect,
        has_pts=has_pts,
        # What was lost lies before the packet at which the demuxer found its way again.
        damaged_s=times_s[np.maximum(np.flatnonzero(rows["fault"]) - 1, 0)],
        promised_s=max(header_s, duration_s) if cut_off else duration_s,
    )


def _describe_packets(source: Source, tick_s: float) -> Iterator[tuple[object, ...]]:
    """A row for each packet, and one more for the end of the file."""
    faults, played_s = source.faults(), 0.0
    for count, packet in enumerate(source.packets(), 1):
        limits.check_length(played_s := played_s + (packet.duration or 0) * tick_s, count)
        before, faults = faults, source.faults()
        pts, dts = (np.nan if stamp is None else stamp for stamp in (packet.pts, packet.dts))
        byte, fault = -1 if packet.pos is None else packet.pos, packet.is_corrupt or faults > before
        yield pts, dts, packet.duration or 0, byte, packet.size, packet.is_keyframe, packet.is_discard, fault
    yield 0, 0, 0, 0, 0, False, False, source.faults() > faults


def _first_frame(path: Path) -> tuple[int, Display]:
    """Its packet and its display. A recording that starts mid-GOP has packets that no player shows."""
    with open_video(path) as source:
        for number, packet in enumerate(chain(source.packets(), [None])):
            if packet is not None:
                packet.pts = number
            for frame in source.decode(packet):
                display = display_of(source.stream, frame)
                limits.check_picture(*display.size)
                return frame.pts or 0, display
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


def _join_offsets(dts: Floats, lengths: Floats, is_key: NDArray[np.bool_], gap: float) -> Floats:
    """Where MPEG-TS files were joined the clock jumps, back or far ahead, and playback simply goes on."""
    steps = np.diff(dts, prepend=dts[0])
    return np.cumsum(np.where((steps < 0) | (is_key & (steps > gap)), lengths - steps, 0))


def _keyframes(rows: NDArray[Any], times_s: Floats, usable_after: int) -> NDArray[Any]:
    numbers = np.union1d([0], np.flatnonzero(rows["key"]))
    from_s = np.maximum.accumulate(np.append(times_s, np.inf).take(numbers + usable_after, mode="clip"))
    keys = rows[numbers]
    stamps = np.nan_to_num(np.where(np.isnan(keys["pts"]), keys["dts"], keys["pts"]))
    # MPEG-PS gives only some packets a place in the file: the next one that has it bounds the others.
    places = np.where(rows["byte"] < 0, np.iinfo(np.int64).max, rows["byte"])
    bytes_ = np.minimum.accumulate(places[::-1])[::-1][numbers]
    return np.fromiter(zip(numbers, from_s, bytes_, keys["size"], stamps, strict=True), _KEYFRAME)
