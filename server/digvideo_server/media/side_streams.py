"""A file's sound and subtitles, on the clock of its picture. This runs in a worker."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import av
import numpy as np
from av.stream import Disposition, Stream
from av.subtitles.subtitle import AssSubtitle
from numpy.typing import NDArray

from digvideo.wire import limits
from digvideo.wire.replies import Line
from digvideo_server.core.arrays import Floats
from digvideo_server.media.clock import LEAP_S
from digvideo_server.media.container import Feed, Part, naming_faults, open_video
from digvideo_server.media.runs import Run, plan
from digvideo_server.media.seeking import keyframe_reached
from digvideo_server.media.sound import sounds_of
from digvideo_server.media.timeline import Timeline
from digvideo_server.method.sample import frames_at

RATE = 16_000  # samples a second, of one channel and 16 bits
_IN_STEP_S, _MOST_OVERLAP_S = 0.1, 2
_SILENT = 32  # of 32,768
_ASIDES = Disposition.comment | Disposition.visual_impaired | Disposition.descriptions | Disposition.dub
_TEXT_CODECS = {"ass", "ssa", "subrip", "srt", "webvtt", "mov_text", "text"}


class Placed(NamedTuple):
    packet: av.Packet[Any]
    time_s: float | None  # None if it has no timestamp, or that of another clock than the picture's

    @property
    def end_s(self) -> float:
        length_s = float((self.packet.duration or 0) * self.packet.time_base)
        return -math.inf if self.time_s is None else self.time_s + length_s


class Mixer:
    """Sound of any shape as rows of 16 bits, one for each channel of a layout."""

    def __init__(self, layout: str, rate: int) -> None:
        self._layout, self._rate, self._shape = layout, rate, ("", "", 0)

    def mix(self, frame: av.AudioFrame) -> list[NDArray[Any]]:
        if self._shape != (shape := (frame.format.name, frame.layout.name, frame.rate)):
            self._shape, self._resampler = shape, av.AudioResampler("s16p", self._layout, self._rate)
        frame.pts = None
        with suppress(av.FFmpegError):  # a damaged packet can claim any shape
            return [mixed.to_ndarray() for mixed in self._resampler.resample(frame)]
        return []


def write_sound(path: Path, timeline: Timeline, target: Path) -> None:
    """The track that a player plays or, if that is silent, the next. The file is empty if all are."""
    with naming_faults(), target.open("wb") as file:
        with closing(open_video(Part(path))) as feed:
            count = max(len(_sounds(feed)), 1)  # a later recording may have some
        for number in range(count):
            if _write_samples(_packets(path, timeline, _sounds, number), file) > _SILENT:
                return
            file.truncate(file.seek(0))


def sound_shape(path: Path, timeline: Timeline) -> tuple[int, int] | None:
    """The rate and the channels of the track that a player plays, in the first recording that has one."""
    for part, _ in _recordings(path, timeline):
        with closing(open_video(part)) as feed:
            for sound in _sounds(feed)[:1]:
                return sound.codec_context.sample_rate, sound.codec_context.channels
    return None


def sound_between(path: Path, timeline: Timeline, from_s: float, to_s: float) -> Generator[Placed]:
    """That track's packets which are stored among the pictures of this span, and some on either side."""
    (run,) = plan(timeline, frames_at(timeline.shown_s, np.array([from_s])))
    return _packets(path, timeline, _sounds, 0, run, to_s)


def decoded(packet: av.Packet[Any]) -> list[av.AudioFrame]:
    with suppress(av.FFmpegError):  # like a player, it goes on past damage
        return packet.decode()
    return []


def is_out_of_step(ahead_s: float, was_ahead_s: float) -> bool:
    """Whether a packet belongs at its timestamp, which is so far ahead of the sound before it."""
    # Back only at a join. Stamps that fall ever further behind are wrong, as some AVI files' are.
    return ahead_s > _IN_STEP_S or -_MOST_OVERLAP_S < ahead_s < min(was_ahead_s, 0) - _IN_STEP_S


def subtitle_languages(path: Path) -> list[str | None]:
    """One for each track of text, the default first."""
    with naming_faults(), closing(open_video(Part(path))) as feed:
        return [stream.language for stream in _subtitles(feed)]


def read_subtitles(path: Path, timeline: Timeline, number: int) -> list[Line]:
    lines = []
    with naming_faults():
        for placed in _packets(path, timeline, _subtitles, number):
            (packet, start_s), end_s = placed, placed.end_s
            with suppress(av.FFmpegError):
                cues = [cue.dialogue for cue in packet.decode() if isinstance(cue, AssSubtitle)]
                if start_s is not None and (text := " ".join(b" ".join(cues).decode().split())):
                    lines.append(
                        Line(start_s=max(round(start_s, 3), 0), end_s=max(round(end_s, 3), 0), text=text)
                    )
    return lines


def _sounds(feed: Feed) -> list[av.AudioStream]:
    streams = [stream for stream in sounds_of(feed) if stream.codec_context]
    return sorted(
        streams, key=lambda s: (Disposition.default not in s.disposition, bool(s.disposition & _ASIDES))
    )


def _subtitles(feed: Feed) -> list[Stream]:
    """A forced track holds only signs and foreign words."""
    streams = [s for s in feed.container.streams.subtitles if s.codec_context and s.name in _TEXT_CODECS]
    whole = [s for s in streams if not s.disposition & (Disposition.forced | Disposition.comment)]
    return sorted(whole, key=lambda stream: Disposition.default not in stream.disposition)


def _recordings(path: Path, timeline: Timeline) -> Iterator[tuple[Part, Floats]]:
    """Each with the times of its picture's packets."""
    last_rows = {int(row["start"]): row for row in timeline.parts}  # which has the recording's end
    for start, row in last_rows.items():
        yield Part(path, start, int(row["end"])), timeline.packets_s[row["first_packet"] : row["end_packet"]]


def _packets(
    path: Path,
    timeline: Timeline,
    streams_of: Callable[[Feed], Sequence[Stream]],
    number: int,
    since: Run | None = None,
    until_s: float = math.inf,
) -> Generator[Placed]:
    """The picture's clock has been mended, so each packet is moved as far as the picture's before it was."""
    for part, times_s in _recordings(path, timeline):
        if since and part.start < since.part[0]:
            continue
        needed = np.flatnonzero(times_s <= until_s + LEAP_S).max(initial=-1) + 1
        feed, seen, shift_s = _entered(part, times_s, since)
        # Beside few frames a second, sound is stored far ahead. So only a leap of its own casts doubt on it.
        last_s = math.inf if seen else -math.inf
        with closing(feed), suppress(av.FFmpegError):
            if not (wanted := streams_of(feed)[number : number + 1]):
                continue
            for packet in feed.container.demux(feed.stream, *wanted):
                if needed < seen <= len(times_s):
                    return
                if not packet.size:
                    continue
                stamp_s = _stamp_s(feed, packet)
                if packet.stream_index == feed.stream.index:
                    if stamp_s is not None and seen < len(times_s):
                        shift_s = times_s[seen] - stamp_s
                    seen += 1
                elif stamp_s is None or (
                    seen < len(times_s) and stamp_s + shift_s > max(times_s[seen], last_s) + LEAP_S
                ):
                    yield Placed(packet, None)
                else:
                    yield Placed(packet, last_s := stamp_s + shift_s)


def _entered(part: Part, times_s: Floats, since: Run | None) -> tuple[Feed, int, float]:
    """Past the run's keyframe, or else at the start; with the packets passed, and the clock's shift there."""
    if since and since.keyframe and since.part[0] == part.start:
        if keyframe := keyframe_reached(feed := open_video(part), since):
            return feed, since.keyframe + 1, times_s[since.keyframe] - (_stamp_s(feed, keyframe) or 0)
        feed.close()
    with closing(open_video(part)) as feed:
        shift_s = times_s[0] - (_stamp_s(feed, next(feed.packets())) or 0)
    return open_video(part), 0, shift_s


def _stamp_s(feed: Feed, packet: av.Packet[Any]) -> float | None:
    stamp = packet.dts if packet.pts is None or feed.format == "avi" else packet.pts  # whose pts is a guess
    return None if stamp is None else float(stamp * packet.time_base)


def _write_samples(packets: Iterator[Placed], file: BinaryIO) -> int:
    """Gaps are left as silence. It returns the loudest sample."""
    loudest, mixer, ahead_s = 0, Mixer("mono", RATE), 0.0
    for packet, time_s in packets:
        if time_s is not None and time_s < -_IN_STEP_S and not file.tell():  # cut off by an edit list
            continue
        was_ahead_s, ahead_s = ahead_s, 0 if time_s is None else time_s - file.tell() / (2 * RATE)
        if time_s and is_out_of_step(ahead_s, was_ahead_s):
            file.seek(2 * max(round(time_s * RATE), 0))
        if file.tell() > 2 * RATE * limits.MAX_DURATION_S:
            break
        for frame in decoded(packet):
            for samples in mixer.mix(frame):
                file.write(samples)
                loudest = max(loudest, int(np.max(samples, initial=0)))
    return loudest
