"""Decode chosen frames, and as few others as the codec allows."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import av
import numpy as np

from digvideo.errors import UnreadableVideo
from digvideo_server.arrays import Floats
from digvideo_server.video.container import Packet, decode, open_video, packets
from digvideo_server.video.timeline import MAX_REORDER, Timeline

T = TypeVar("T")
TimedFrame = tuple[float, av.VideoFrame]
# In these codecs nothing depends on a "non-reference" frame. In HEVC and VVC a higher temporal layer may.
_MAY_SKIP = {"h264", "mpeg2video", "mpeg4"}


class Decoder(NamedTuple):
    kind: Literal["hardware", "software"]
    reason: str


@dataclass(frozen=True)
class Run:
    """The frames that one pass from one keyframe reaches."""

    keyframe: int  # its packet's number
    keyframe_byte: int
    keyframe_size: int
    seek_stamps: list[int]  # the keyframe's, then earlier ones for demuxers that land too late
    packets_s: list[float]  # from the keyframe up to the last packet that is needed
    wanted_s: list[float]
    has_pts: bool


def plan(timeline: Timeline, frames_s: Floats) -> list[Run]:
    """The runs that give these frames, whose times are sorted and distinct."""
    keyframes = timeline.keyframes
    starts = np.maximum(np.searchsorted(keyframes["from_s"], frames_s, side="right") - 1, 0)
    runs = []
    for start in np.unique(starts):
        packet, _, byte, size, _ = keyframes[start].tolist()
        stamps = keyframes["stamp"][max(start - 2, 0) : start + 1][::-1].tolist()
        # In an open GOP the last frames to be shown are stored after the next keyframe.
        end = keyframes["packet"][start + 2] + MAX_REORDER if start + 2 < len(keyframes) else None
        packets_s, wanted_s = timeline.packets_s[packet:end], frames_s[starts == start]
        packets_s = packets_s[: np.flatnonzero(packets_s <= wanted_s[-1]).max(initial=0) + 1]
        runs.append(Run(packet, byte, size, stamps, packets_s.tolist(), wanted_s.tolist(), timeline.has_pts))
    return runs


def read_preferring(
    gpu: int | None, path: Path, runs: Sequence[Run], convert: Callable[[av.VideoFrame], T]
) -> tuple[list[T], Decoder]:
    """On the GPU if it can: only trying tells whether it has a decoder for this codec, profile and size."""
    if gpu is None:
        return read(path, runs, convert), Decoder("software", "no GPU is set to decode")
    try:
        return read(path, runs, convert, gpu), Decoder("hardware", "NVDEC")
    except (UnreadableVideo, RuntimeError) as error:
        return read(path, runs, convert), Decoder("software", f"the GPU declined: {error.__cause__ or error}")


def read(
    path: Path, runs: Sequence[Run], convert: Callable[[av.VideoFrame], T], gpu: int | None = None
) -> list[T]:
    with ExitStack() as stack:
        container, stream = stack.enter_context(open_video(path, gpu))
        # Decoders learn some encoders' quirks only from the first packet.
        decode(stream, next(packets(container, stream)))
        pictures: list[T] = []
        for run in runs:
            source = _seek(container, stream, run)
            if source is None:
                stack.close()
                container, stream = stack.enter_context(open_video(path, gpu))
                source = islice(packets(container, stream), run.keyframe, None)
            stream.codec_context.flush_buffers()
            frames = (_decode_by_pts if run.has_pts else _decode_by_order)(stream, source, run)
            pictures += map(convert, _on_screen(frames, run.wanted_s))
        return pictures


def _seek(
    container: av.container.InputContainer, stream: av.VideoStream, run: Run
) -> Iterator[Packet] | None:
    """The packets from the run's keyframe on, or None if no seek gets there."""
    for stamp in run.seek_stamps:
        try:
            container.seek(stamp, stream=stream)
        except av.FFmpegError:
            return None
        source = packets(container, stream)
        for packet in source:
            if (packet.pos or 0) > run.keyframe_byte:
                break
            # Time, size and place, because clocks restart and a seek can yield the tail of a packet.
            found = (packet.dts if packet.pts is None else packet.pts) or 0, packet.size
            if found == (run.seek_stamps[0], run.keyframe_size) and packet.pos in (None, run.keyframe_byte):
                return chain([packet], source)
    return None


def _decode_by_pts(stream: av.VideoStream, source: Iterator[Packet], run: Run) -> Iterator[TimedFrame]:
    codec, wanted_s = stream.codec_context, set(run.wanted_s)
    for number, packet in enumerate(chain(islice(source, len(run.packets_s)), [None])):
        if packet is not None:
            packet.pts = number  # it comes back on the frame, whose time the timeline then gives
            skip = codec.name in _MAY_SKIP and run.packets_s[number] not in wanted_s
            codec.skip_frame = "NONREF" if skip else "DEFAULT"
        for frame in decode(stream, packet):
            yield run.packets_s[number if frame.pts is None else frame.pts], frame


def _decode_by_order(stream: av.VideoStream, source: Iterator[Packet], run: Run) -> Iterator[TimedFrame]:
    """With no timestamps, a frame takes the slot at which the decoder's fixed delay lets it out."""
    slot = -1
    for number, packet in enumerate(chain(source, [None])):
        for frame in decode(stream, packet):
            slot = max(slot + 1, number - stream.codec_context.reorder_depth)
            if slot >= len(run.packets_s):
                return
            yield run.packets_s[slot], frame


def _on_screen(frames: Iterator[TimedFrame], wanted_s: list[float]) -> Iterator[av.VideoFrame]:
    """The latest frame at each time. Where a packet gives none, a player too keeps the one before."""
    waiting_s, showing = deque(wanted_s), None
    for time_s, frame in frames:
        while waiting_s and waiting_s[0] < time_s:
            waiting_s.popleft()
            yield showing or frame
        showing = frame
    if showing is None:
        raise UnreadableVideo(f"the video is too damaged to decode at {wanted_s[0]:.1f} s")
    yield from [showing] * len(waiting_s)
