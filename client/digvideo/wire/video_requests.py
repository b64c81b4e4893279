"""The requests that the `videos` model takes."""

from typing import Annotated, ClassVar, Self

from pydantic import Base64Bytes, Field, StringConstraints, field_validator, model_validator

from digvideo.wire import limits
from digvideo.wire.names import Method
from digvideo.wire.pieces import Join
from digvideo.wire.replies import Transcript
from digvideo.wire.requests import Request
from digvideo.wire.settings import CheckedSettings, Settings, Use

MAX_FRAMES_PER_FETCH = 256
MOST_HITS = 100


class VideoRequest(Request):
    action: ClassVar[str]
    repeatable: ClassVar[bool] = True  # whether sending it twice is the same as sending it once


class Offer(VideoRequest):
    """Name a file. The reply is the video if the server needs no bytes, or else an upload to fill."""

    action = "offer"
    video_id: str
    name: str = Field(max_length=1024)
    path: str | None = Field(None, max_length=4096)
    size_bytes: int = Field(0, ge=0)  # lets the server refuse at once what it has no room for


class Write(VideoRequest):
    """Add the `data` tensor to an upload. HTTP clients, which can send only text, fill `base64`."""

    action = "write"
    upload_id: str
    offset: int = Field(ge=0)
    base64: Base64Bytes = b""


class Commit(VideoRequest):
    action = "commit"
    upload_id: str
    video_id: str
    name: str = Field(max_length=1024)


class Index(VideoRequest):
    action = "index"
    video_id: str
    method: Method = "dig"
    use: Use = None


class Subtitle(VideoRequest):
    """Give a video subtitles, in place of any that were sent in the same way before."""

    action = "subtitle"
    video_id: str
    files: list[Transcript] = Field(min_length=1)  # of which the one in the spoken language is used
    chosen: bool = True  # by the user, which outranks those that were only found beside the video

    @field_validator("files")
    @classmethod
    def _within_limits(cls, files: list[Transcript]) -> list[Transcript]:
        for file in files:
            if sum(len(line.text) + 1 for line in file.lines) > limits.MAX_SUBTITLE_BYTES:
                raise ValueError(f"one is larger than the limit of {limits.MAX_SUBTITLE_BYTES >> 20} MiB")
            for line in file.lines:
                if not 0 <= line.start_s <= line.end_s <= limits.MAX_DURATION_S:
                    raise ValueError(f"a line cannot last from {line.start_s} to {line.end_s} s")
                if not 0 < len(line.text.strip()) <= limits.MAX_LINE_LETTERS:
                    raise ValueError(
                        f"the line at {line.start_s} s must have 1 to {limits.MAX_LINE_LETTERS} characters"
                    )
            file.lines.sort(key=lambda line: line.start_s)
        return files


class GetTranscript(VideoRequest):
    action = "transcript"
    video_id: str


class GetChapters(VideoRequest):
    action = "chapters"
    video_id: str


class Search(VideoRequest):
    action = "search"
    query: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=8000)]
    video_ids: tuple[str, ...] | None = Field(None, min_length=1, max_length=10_000)  # None is all
    limit: int = Field(10, ge=1, le=MOST_HITS)
    use: Use = None
    answer: bool = False


class Status(VideoRequest):
    action = "status"
    video_id: str


class Fetch(VideoRequest):
    """The reply has the first eight frames or more: as many as fit."""

    action = "frames"
    video_id: str
    times_s: tuple[Annotated[float, Field(ge=0)], ...] = Field(max_length=MAX_FRAMES_PER_FETCH)
    max_pixels: int | None = Field(None, ge=1)


class Cut(VideoRequest):
    """The reply is one piece, from `start_s`: of a clip that ends at `end_s` or, with none, of playback."""

    action = "piece"
    video_id: str
    start_s: float = Field(ge=0, le=limits.MAX_DURATION_S)
    end_s: float | None = Field(None, ge=0, le=limits.MAX_DURATION_S)
    join: Join | None = None  # from the piece that ended at `start_s`

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.end_s is not None:
            limits.check_clip(self.start_s, self.end_s)
        return self


class Cover(VideoRequest):
    action = "coverage"
    video_id: str
    settings: CheckedSettings = Settings()


class List(VideoRequest):
    action = "list"


class Remove(VideoRequest):
    action = "remove"
    repeatable = False
    video_id: str


class GetCapacity(VideoRequest):
    action = "capacity"


class CheckModels(VideoRequest):
    action = "check"


class MakeDemo(VideoRequest):
    action = "demo"
    repeatable = False
