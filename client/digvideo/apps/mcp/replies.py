"""What the tools return: less than the SDK does, since all of it goes into an agent's context."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field

from digvideo.wire.errors import InvalidRequest
from digvideo.wire.replies import Evidence, Line, Reply, Segment, Transcript
from digvideo.wire.requests import Turn

_PAGE_LETTERS = 20_000
_LETTERS_AROUND_A_LINE = 40  # its times, in JSON


class Answer(Reply):
    video_id: str
    answer: str
    choice: int | None = Field(description="The index of the chosen option, from 0")
    found: bool = Field(description="False if the video does not hold the answer")
    citations: list[Evidence] = Field(description="What the answer rests on, the best first")
    frames_s: list[float] = Field(description="The times of the frames that were looked at")
    unreadable: list[Segment] = Field(description="Damaged spans of the video")
    turn: Turn = Field(description="Add this to `history` to ask a follow-up")


class Page(Transcript):
    next_start_s: float | None = Field(None, description="If the span has more lines, where they start")

    @classmethod
    def of(cls, transcript: Transcript, start_s: float, end_s: float | None) -> Self:
        lines, letters = list[Line](), 0
        for line in within(transcript.lines, start_s, end_s):
            letters += len(line.text) + _LETTERS_AROUND_A_LINE
            if letters > _PAGE_LETTERS and line.start_s > start_s:  # the next page must start later
                return cls(language=transcript.language, lines=lines, next_start_s=line.start_s)
            lines.append(line)
        return cls(language=transcript.language, lines=lines)


def check_span(start_s: float, end_s: float | None) -> None:
    if end_s is not None and end_s <= start_s:
        raise InvalidRequest(f"end_s: must be after start_s (got {start_s} to {end_s})")


def within[S: Segment](segments: Sequence[S], start_s: float, end_s: float | None) -> list[S]:
    """Those that lie in the span, wholly or in part."""
    return [
        one
        for one in segments
        if (one.end_s > start_s or one.start_s >= start_s) and (end_s is None or one.start_s < end_s)
    ]
