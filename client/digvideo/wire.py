"""What clients and the server say to each other. Times are seconds, as a player shows them."""

import reprlib
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from digvideo.errors import InvalidRequest
from digvideo.names import Method, QueryType, QueryTypeSetting, Refinement, Reward


class Request(BaseModel):
    """Something a user wrote: checked strictly, on both sides of the wire."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, fields: dict[str, Any] | str | bytes) -> Self:
        """Validate fields, or their JSON, and turn the first fault into a one-line error."""
        try:
            return cls.model_validate(fields) if isinstance(fields, dict) else cls.model_validate_json(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            reason = fault["msg"].removeprefix("Value error, ")
            got = "" if isinstance(fault["input"], dict) else f" (got {reprlib.repr(fault['input'])})"
            raise InvalidRequest(f"{place}: {reason}{got}" if place else reason + got) from None


class Question(Request):
    model_config = ConfigDict(str_strip_whitespace=True)

    question: str = Field(max_length=8000)
    options: tuple[Annotated[str, Field(min_length=1, max_length=2000)], ...] = Field((), max_length=26)

    @field_validator("question")
    @classmethod
    def _not_empty(cls, question: str) -> str:
        if not question:
            raise ValueError("must not be empty")
        return question

    @field_validator("options")
    @classmethod
    def _a_real_choice(cls, options: tuple[str, ...]) -> tuple[str, ...]:
        if len(options) == 1:
            raise ValueError("give at least two, or none")
        return options


class Settings(Request):
    """How to treat one question. None leaves a setting to the method and the server's profile."""

    method: Method = "dig"
    frames: int | None = Field(None, ge=1, le=1024)
    query_type: QueryTypeSetting = "auto"
    window: int | None = Field(None, ge=0, le=1024)
    shortlist: int | None = Field(None, ge=0)  # 0 scores every scene
    refinement: Refinement | None = None
    max_tokens: int | None = Field(None, ge=1, le=2048)
    reward: Reward | None = None
    reward_model: Literal["reward", "lmm"] | None = None  # the server's own, or the one that answers
    r_frames: int | None = Field(None, ge=1, le=10_000)  # so many, evenly spaced, in place of scenes
    r_frame_fps: float | None = Field(None, gt=0, le=2)  # or so many a second
    fps: float | None = Field(None, gt=0, le=120)  # for the method of that name

    @model_validator(mode="after")
    def _has_a_use(self) -> Self:
        if self.r_frames and self.r_frame_fps:
            raise ValueError("give r_frames or r_frame_fps, not both")
        if self.fps and self.method != "fps":
            raise ValueError("fps is a setting of the method fps")
        return self


class Reply(BaseModel):
    """Something the server wrote. Unknown fields are ignored, so that a newer server can add some."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class Progress(Reply):
    stage: str
    done: float
    total: float


class Token(Reply):
    """The next piece of an answer."""

    text: str


class Segment(Reply):
    start_s: float
    end_s: float


class Video(Reply):
    video_id: str
    name: str
    size_bytes: int
    stored_bytes: int = 0  # what it takes in the store: the copy, if there is one, and its indexes
    duration_s: float
    width: int
    height: int
    unreadable: list[Segment]  # the damaged or missing spans that are known


class Scene(Segment):
    frame_s: float  # the time of its r-frame


class RewardedScene(Scene):
    reward: float | None  # 0 to 100, or None if the scene was not scored


class IndexedVideo(Video):
    scenes: list[Scene]


class Usage(Reply):
    """What a question took of the LMMs, in all of their roles."""

    calls: int = 0
    frames: int = 0
    prompt_tokens: int = 0
    generated_tokens: int = 0


@dataclass
class Origin:
    """The server that a result came from, for its pictures. It holds a key, so no copy or pickle keeps it."""

    endpoint: Any = field(default=None, compare=False)

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()


class Selection(Reply):
    request_id: str = ""
    video_id: str
    duration_s: float = 0
    question: str = ""
    options: list[str] = []
    query_type: QueryType
    frames_s: list[float]
    segments: list[Segment]
    scenes: list[RewardedScene]
    timings_s: dict[str, float]
    usage: Usage = Usage()
    unreadable: list[Segment]
    _origin: Origin = PrivateAttr(default_factory=Origin)

    def _repr_html_(self) -> str:
        from digvideo.report.notebook import as_html

        return as_html(self, self._origin.endpoint)


class Result(Selection):
    answer: str
    choice: int | None


class Query(Reply):
    """What `divide` hands to `ground`."""

    video_id: str
    question: Question
    settings: Settings
    answer: bool
    progress: bool
    stream: bool = False
    query_type: QueryType
    classify_s: float
    usage: Usage = Usage()


class Offered(Reply):
    video: Video | None = None
    upload_id: str | None = None
    offset: int = 0  # how much of the upload the server has from an earlier try


class Capacity(Reply):
    concurrency: int  # how many questions at once keep its models busy
    max_requests: int


class Coverage(Reply):
    """How well a video's r-frames stand for their neighbours (LoC) and for all of it (GlC)."""

    r_frames: float
    loc: float
    glc: float


class Frame(Reply):
    time_s: float
    jpeg: bytes = Field(repr=False)


class Frames(Reply):
    frames: list[Frame]


class Videos(Reply):
    videos: list[Video]


class Check(Reply):
    name: str
    passed: bool
    detail: str
    took_s: float
    timings_s: dict[str, float] = {}


class Checks(Reply):
    checks: list[Check]
