"""A few seconds of a video in H.264 and AAC. Clips and playback are both pieces, one after the other."""

from pydantic import Field

from digvideo.wire.limits import MAX_DURATION_S
from digvideo.wire.replies import Reply, Segment
from digvideo.wire.requests import Request

TICKS_PER_S = 120_000  # the usual frame rates, and milliseconds, are whole numbers of ticks


class Join(Request):
    """What a piece hands to the next. Any server can go on from it, so none keeps a session."""

    number: int = Field(ge=1)  # of the pieces so far
    worker: int = Field(ge=0)  # the one whose decoder has got this far
    sound_lag_s: float = Field(ge=-MAX_DURATION_S, le=MAX_DURATION_S)  # timestamps are too coarse to join by


class Samples(Reply):
    """One stream's packets, as an MP4 file holds them."""

    setup: bytes = Field(repr=False)  # the decoder's
    rate: int  # ticks a second
    start: int  # in ticks, on the video's clock
    lengths: list[int] = Field(repr=False)
    sizes: list[int] = Field(repr=False)
    content: bytes = Field(repr=False)


class Pictures(Samples):
    """Only the first is a keyframe, and they are in the order in which they are shown."""

    width: int
    height: int


class Sound(Samples):
    channels: int


class Piece(Segment):
    pictures: Pictures
    sound: Sound | None
    join: Join | None  # None for the last
