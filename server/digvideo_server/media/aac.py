"""A piece's sound in AAC. This runs in a worker.

All of a video's pieces cut their packets on one grid, and each encodes some sound beyond both of its ends.
So a packet overlaps its neighbour in another piece as it would in one long run, and no join is heard.
"""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain, dropwhile, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.codec.context import Flags
from numpy.typing import NDArray

from digvideo.wire.pieces import Join, Sound
from digvideo_server.media import side_streams
from digvideo_server.media.container import naming_faults
from digvideo_server.media.side_streams import Placed
from digvideo_server.media.timeline import Timeline

_PACKET, _SPARE_PACKETS = 1024, 6
_RATES = {8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000}
_BITS_PER_S = 96_000  # for each channel; the encoder takes less at low rates
_LEAD_S = 1.2  # covers the spare packets at the lowest rate, and sound that is out of step
_WARM_UP_S = 0.5  # a decoder's first packets are not whole
# How far before its time sound is looked for. Beside few frames a second it can be stored much too early.
_EARLY_S = 1.5, 120
_PACKETS_THAT_TELL = 8


class _Heard(NamedTuple):
    frame: av.AudioFrame
    time_s: float | None

    @property
    def length_s(self) -> float:
        return self.frame.samples / self.frame.rate

    def reaches(self, time_s: float) -> bool:
        return self.time_s is not None and self.time_s + self.length_s > time_s


def encode_sound(
    path: Path, timeline: Timeline, start_s: float, end_s: float, join: Join | None, run_up: bool
) -> tuple[Sound | None, float]:
    """The packets that start in this span, if the video has sound, and the lag for the next piece's join."""
    with naming_faults():
        if not (shape := side_streams.sound_shape(path, timeline)):
            return None, 0
        codec = _encoder(*shape)
        first, stop = (time_s * codec.rate / _PACKET for time_s in (start_s, end_s))
        first, stop = math.ceil(first) if join else math.floor(first) - run_up, math.ceil(stop)
        canvas = _Canvas(codec, (first - _SPARE_PACKETS) * _PACKET, (stop + _SPARE_PACKETS) * _PACKET)
        with closing(_heard(path, timeline, start_s - _LEAD_S, end_s + _LEAD_S)) as heard:
            lag_s = canvas.fill(heard, join.sound_lag_s if join else 0, end_s - _LEAD_S)
    frame = av.AudioFrame.from_ndarray(canvas.samples / np.float32(32768), "fltp", codec.layout.name)
    frame.sample_rate, frame.pts = codec.rate, 0
    made = chain(codec.encode(frame), codec.encode())
    packets = [bytes(one) for one in made if 0 <= (one.pts or 0) // _PACKET - _SPARE_PACKETS < stop - first]
    lengths = [_PACKET] * len(packets)
    if lengths and end_s == timeline.duration_s:  # or a browser would take the video to be that much longer
        lengths[-1] = max(math.floor(end_s * codec.rate) - (stop - 1) * _PACKET, 1)
    sound = Sound(
        setup=codec.extradata or b"",
        rate=codec.rate,
        start=first * _PACKET,
        lengths=lengths,
        sizes=list(map(len, packets)),
        content=b"".join(packets),
        channels=codec.channels,
    )
    return sound, lag_s


def _encoder(rate: int, channels: int) -> av.AudioCodecContext:
    """At the video's own rate where it can be: two resamplers would not meet on the same sample."""
    codec = av.CodecContext.create("aac", "w")
    codec.sample_rate = rate if rate in _RATES else 44_100 if rate in (88_200, 176_400) else 48_000
    codec.format = "fltp"
    codec.layout = "mono" if channels == 1 else "stereo"
    codec.bit_rate = _BITS_PER_S * codec.channels
    codec.flags |= Flags.global_header
    codec.options = {"aac_coder": "fast", "aac_pns": "0"}
    return codec


def _heard(path: Path, timeline: Timeline, from_s: float, to_s: float) -> Generator[_Heard]:
    """From the frame that reaches past `from_s`, which is the same one wherever the file is entered."""
    for early_s in _EARLY_S:
        with closing(side_streams.sound_between(path, timeline, from_s - early_s, to_s)) as packets:
            frames = _frames(dropwhile(lambda one: one.end_s < from_s - _WARM_UP_S, _timed(packets)))
            first = list(islice(frames, 1))
            is_in_time = any(one.time_s is not None and one.time_s <= from_s for one in first)
            if is_in_time or from_s <= early_s or early_s == _EARLY_S[-1]:
                yield from dropwhile(lambda one: not one.reaches(from_s), chain(first, frames))
                return


def _timed(packets: Iterator[Placed]) -> Iterator[Placed]:
    """Some AVI files give their sound too short a tick, and its stamps merely count the packets."""
    first = list(islice(packets, _PACKETS_THAT_TELL))
    steps = {(after.packet.dts or 0) - (one.packet.dts or 0) for one, after in pairwise(first)}
    for packet, time_s in chain(first, packets):
        if steps == {1} and time_s is not None:
            time_s += float((packet.dts or 0) * ((packet.duration or 1) - 1) * packet.time_base)
        yield Placed(packet, time_s)


def _frames(packets: Iterator[Placed]) -> Iterator[_Heard]:
    for packet, time_s in packets:
        for number, frame in enumerate(side_streams.decoded(packet)):
            if time_s is None or number:
                yield _Heard(frame, None)
            else:  # a decoder leaves out the samples that its encoder added at the start
                left_out = 0 if frame.pts is None or packet.pts is None else frame.pts - packet.pts
                yield _Heard(frame, time_s + float(left_out * packet.time_base))


class _Canvas:
    """A span of samples, silent wherever no sound is put."""

    def __init__(self, codec: av.AudioCodecContext, first: int, stop: int) -> None:
        self.samples: NDArray[np.int16] = np.zeros((codec.channels, stop - first), np.int16)
        self._rate, self._first, self._stop = codec.rate, first, stop
        self._mixer = side_streams.Mixer(codec.layout.name, codec.rate)

    def fill(self, heard: Iterator[_Heard], lag_s: float, join_s: float) -> float:
        """Each frame follows the one before, unless that is far from its time. Gives the lag at `join_s`."""
        reached_s, at, lag_at_join_s = None, 0, None
        for one in heard:
            if one.time_s is not None:
                was_s, lag_s = lag_s, lag_s if reached_s is None else reached_s - one.time_s
                is_far = side_streams.is_out_of_step(-lag_s, -was_s)
                if reached_s is None or is_far:
                    lag_s = 0 if is_far else lag_s
                    reached_s = one.time_s + lag_s
                    at = round(reached_s * self._rate)
            if lag_at_join_s is None and one.reaches(join_s):
                lag_at_join_s = lag_s
            if reached_s is None or at >= self._stop:
                break
            reached_s += one.length_s
            for samples in self._mixer.mix(one.frame):
                self._put(samples, at - self._first)
                at += samples.shape[1]
        return lag_at_join_s or 0

    def _put(self, samples: NDArray[np.int16], at: int) -> None:
        samples, at = samples[:, max(-at, 0) :], max(at, 0)
        room = self.samples[:, at : at + samples.shape[1]]
        room[:] = samples[:, : room.shape[1]]
