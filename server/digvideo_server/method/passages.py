"""Lines in runs that can be understood alone."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from digvideo.wire.replies import Line
from digvideo_server.core.arrays import Floats

_SENTENCE_END = re.compile(r"[.?!\u0964\u061f\u3002\uff01\uff1f]\W*$")
_MOST_LETTERS, _MOST_S, _PAUSE_S = 200, 20, 2  # of a sentence
_SENTENCES, _STEP, _BREAK_S = 3, 2, 20  # of a passage
_WINDOW_S, _CUT_WITHIN_S, _TICK_S = 29, 9, 0.1
_QUIET_TICKS = 5
type Kind = Literal["speech", "text"]


class Passage(NamedTuple):
    kind: Kind
    lines: Sequence[Line]
    translated: bool = False

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def start_s(self) -> float:
        return self.lines[0].start_s

    @property
    def end_s(self) -> float:
        return self.lines[-1].end_s

    @property
    def middle_s(self) -> float:
        return (self.start_s + self.end_s) / 2


def windows_s(loudness: Floats) -> Floats:
    """The edges of the stretches that Whisper hears at once, each at a pause. `loudness` is of each tick."""
    smooth, edges = np.convolve(loudness, np.ones(_QUIET_TICKS), "same"), [0]
    while (last := edges[-1] + round(_WINDOW_S / _TICK_S)) < len(loudness):
        edges.append((first := last - round(_CUT_WITHIN_S / _TICK_S)) + int(smooth[first:last].argmin()))
    return np.array([tick * _TICK_S for tick in (*edges, len(loudness))])


def loudness_of(sound: Floats, rate: int) -> Floats:
    ticks = np.arange(0, len(sound), round(rate * _TICK_S))
    loudness: Floats = np.add.reduceat(np.abs(sound), ticks)
    return loudness


def spoken_passages(lines: Sequence[Line], translated: bool = False) -> list[Passage]:
    """A few sentences each. They overlap, so that an answer is never parted from what it refers to."""
    said, passages, first = sentences(lines), [], 0
    while first < len(said):
        end = first + 1
        while end < min(first + _SENTENCES, len(said)) and said[end].start_s - said[end - 1].end_s < _BREAK_S:
            end += 1
        passages.append(Passage("speech", said[first:end], translated))
        first = first + _STEP if end - first == _SENTENCES and end < len(said) else end
    return passages


def sentences(lines: Sequence[Line]) -> list[Line]:
    """Subtitles and Whisper both break lines in the middle of one."""
    joined: list[Line] = []
    for line in lines:
        if joined and _goes_on(last := joined[-1], line):
            text, end_s = f"{last.text} {line.text}", max(last.end_s, line.end_s)
            joined[-1] = Line(start_s=last.start_s, end_s=end_s, text=text)
        else:
            joined.append(line)
    return joined


def _goes_on(last: Line, line: Line) -> bool:
    fits = len(last.text) + len(line.text) <= _MOST_LETTERS and line.end_s - last.start_s <= _MOST_S
    return fits and line.start_s - last.end_s < _PAUSE_S and not _SENTENCE_END.search(last.text)
