"""What a server says. Times are seconds, as a player shows them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from digvideo.wire.names import Kind, QueryType
from digvideo.wire.requests import Question, Turn
from digvideo.wire.settings import Settings


class Reply(BaseModel):
    """Unknown fields are ignored, so that a newer server can add some."""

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

    @property
    def middle_s(self) -> float:
        return (self.start_s + self.end_s) / 2


class Line(Segment):
    text: str


class Transcript(Reply):
    language: str | None  # such as "en"; None if nothing is said
    lines: list[Line]


class Chapter(Segment):
    title: str
    summary: str


class Chapters(Reply):
    chapters: list[Chapter]


class Evidence(Segment):
    """A frame, whose times are equal, or a line that was said or shown."""

    kind: Literal["frame", "speech", "text"]
    video_id: str
    text: str | None = None
    translated: bool = False  # into English, from what was said in another language


class Hit(Evidence):
    """A moment that a search found, of a minute at most."""

    name: str  # of its video
    score: float  # from 0 to 1


class Hits(Reply):
    hits: list[Hit]  # the best first
    unindexed: int = 0  # the videos that could not be searched in full, because they lack a track
    answer: str | None = None  # these three only if an answer was asked for
    found: bool | None = None
    citations: list[Hit] = []


class Video(Reply):
    video_id: str
    name: str
    size_bytes: int
    stored_bytes: int = 0  # what it takes in the store: the copy, if there is one, and its indexes
    indexed: list[Kind] = []  # the tracks that it has, by which a search can find it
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


class Selection(Reply):
    request_id: str = ""
    video_id: str
    duration_s: float = 0
    question: str = ""
    options: list[str] = []
    query_type: QueryType
    frames_s: list[float]
    evidence: list[Evidence] = []  # all that the answering model is given, the best first
    segments: list[Segment]
    scenes: list[RewardedScene]
    timings_s: dict[str, float]
    usage: Usage = Usage()
    unreadable: list[Segment]


class Result(Selection):
    answer: str
    choice: int | None
    found: bool = True  # whether the video holds the answer
    ran_out: bool = False  # of tokens, before the answer's end
    citations: list[Evidence] = []  # what the answer rests on, the best first

    @property
    def singles_out(self) -> bool:
        """Whether its citations say more than `frames_s` does."""
        return [one.kind for one in self.citations] != ["frame"] * len(self.frames_s)

    @property
    def turn(self) -> Turn:
        """What a later question needs of this one."""
        cited = self.citations[0] if self.citations and self.query_type == "localized" else None
        return Turn(question=self.question, answer=self.answer, at_s=cited and cited.middle_s)


class Query(Reply):
    """What `divide` hands to `ground`."""

    video_id: str
    question: Question
    anchors: list[Turn] = []  # the earlier turns that lead to its moment, if it says "after that"
    settings: Settings
    answer: bool
    progress: bool
    stream: bool = False
    query_type: QueryType
    worded: bool | None = False  # whether its answer would be said or written, and not seen; None if unclear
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
