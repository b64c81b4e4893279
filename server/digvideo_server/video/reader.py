"""Decode chosen frames, and as few others as the codec allows."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Generic, Literal, NamedTuple, TypeVar

import av
import numpy as np

from digvideo.errors import UnreadableVideo
from digvideo_server.video.container import Packet, Source, open_video
from digvideo_server.video.runs import Run

T = TypeVar("T")
# In these codecs nothing depends on a "non-reference" frame. In HEVC and VVC a higher temporal layer may.
_MAY_SKIP = {"h264", "mpeg2video", "mpeg4"}
# These have no index, and clocks that are missing or may restart, but each packet has a place of its own.
_SEEK_BY_BYTE = {"mpegts", "h264", "hevc", "vvc", "m4v", "mpegvideo"}


class Decoder(NamedTuple):
    kind: Literal["hardware", "software"]
    reason: str


@dataclass
class Decoded(Generic[T]):
    pictures: list[T] = field(default_factory=list)
    damaged_s: list[float] = field(default_factory=list)


def read_preferring(
    gpu: int | None,
    path: Path,
    runs: Sequence[Run],
    convert: Callable[[av.VideoFrame], T],
    rough: bool = False,
) -> tuple[Decoded[T], Decoder]:
    """On the GPU if it can: only trying tells whether it has a decoder for this codec, profile and size."""
    reason = "no GPU is set to decode"
    if gpu is not None:
        try:
            if not (decoded := read(path, runs, convert, gpu)).damaged_s:
                return decoded, Decoder("hardware", "NVDEC")
            reason = "the GPU declined some packets"
        except (UnreadableVideo, RuntimeError) as error:
            reason = f"the GPU declined: {error.__cause__ or error}"
    return read(path, runs, convert, rough=rough), Decoder("software", reason)


def read(
    path: Path,
    runs: Sequence[Run],
    convert: Callable[[av.VideoFrame], T],
    gpu: int | None = None,
    rough: bool = False,
) -> Decoded[T]:
    source: Source

    def decode(run: Run, trusted_from_s: float) -> Decoded[T]:
        nonlocal source
        if (packets := _seek_by_byte(source, run) or _seek_by_time(source, run)) is None:
            stack.close()
            source = stack.enter_context(open_video(path, gpu, rough))
            packets = islice(source.packets(), run.keyframe, None)
        damaged_s: list[float] = []
        frames = _on_screen(_timed_frames(source, packets, run, damaged_s), run.wanted_s, damaged_s)
        pictures = list(map(convert, frames))
        return Decoded(pictures, [time_s for time_s in damaged_s if time_s >= trusted_from_s])

    with ExitStack() as stack:
        source, result = stack.enter_context(open_video(path, gpu, rough)), Decoded[T]()
        source.decode(next(source.packets()))  # decoders learn some encoders' quirks only from this packet
        for run in runs:
            # Frames shown before the keyframe belong to the GOP before, and are expected to fail.
            trusted_from_s = max(min(run.packets_s[0], run.wanted_s[0]), 0)
            decoded = decode(run, trusted_from_s)
            # Some keyframes are not clean starts. Only what also fails with a run-up is damage.
            if decoded.damaged_s and run.from_earlier:
                decoded = decode(run.from_earlier, trusted_from_s)
            result.pictures += decoded.pictures
            result.damaged_s += decoded.damaged_s
        return result


def _seek_by_byte(source: Source, run: Run) -> Iterator[Packet] | None:
    """The packets from the run's keyframe on, or None if the seek does not get there."""
    if source.container.format.name not in _SEEK_BY_BYTE:
        return None
    try:
        source.container.seek(run.keyframe_byte, unsupported_byte_offset=True)
    except av.FFmpegError:
        return None
    first = next(packets := source.packets(), None)
    if first is None or (first.pos, first.size) != (run.keyframe_byte, run.keyframe_size):
        return None
    return chain([first], packets)


def _seek_by_time(source: Source, run: Run) -> Iterator[Packet] | None:
    """The same, for any container."""
    for stamp in run.seek_stamps:
        try:
            source.container.seek(stamp, stream=source.stream)
        except av.FFmpegError:
            return None
        packets = source.packets()
        for packet in packets:
            if (packet.pos or 0) > run.keyframe_byte:
                break
            # Time, size and place, because clocks restart and a seek can yield the tail of a packet.
            found = (packet.dts if packet.pts is None else packet.pts) or 0, packet.size
            if found == (run.seek_stamps[0], run.keyframe_size) and packet.pos in (None, run.keyframe_byte):
                return chain([packet], packets)
    return None


def _timed_frames(
    source: Source, packets: Iterator[Packet], run: Run, damaged_s: list[float]
) -> Iterator[tuple[float, av.VideoFrame]]:
    codec, wanted_s, slot = source.codec, set(run.wanted_s), -1
    may_skip = run.has_pts and codec.name in _MAY_SKIP
    codec.flush_buffers()
    for number, packet in enumerate(
        chain(islice(packets, len(run.packets_s) if run.has_pts else None), [None])
    ):
        packet_s = run.packets_s[min(number, len(run.packets_s) - 1)]
        if packet is not None:
            packet.pts = number  # it comes back on the frame, whose time the timeline then gives
            codec.skip_frame = "NONREF" if may_skip and packet_s not in wanted_s else "DEFAULT"
        faults, frames = source.faults(), source.decode(packet)
        if source.faults() > faults:
            damaged_s.append(packet_s)
        for frame in frames:
            if run.has_pts:
                slot = number if frame.pts is None else frame.pts
            else:  # a frame takes the slot at which the decoder's fixed delay lets it out
                slot = max(slot + 1, number - codec.reorder_depth)
            if slot >= len(run.packets_s):
                return
            yield run.packets_s[slot], frame


def _on_screen(
    frames: Iterator[tuple[float, av.VideoFrame]], wanted_s: list[float], damaged_s: list[float]
) -> Iterator[av.VideoFrame]:
    """The latest frame at each time. Where a packet gives none, a player too keeps the one before."""
    waiting_s, showing = deque(wanted_s), None
    for time_s, frame in chain(frames, [(np.inf, None)]):
        while waiting_s and waiting_s[0] < time_s:
            if showing is None:
                damaged_s.append(waiting_s[0])
            waiting_s.popleft()
            yield showing or av.VideoFrame.from_ndarray(np.zeros((2, 2, 3), np.uint8))
        showing = frame
