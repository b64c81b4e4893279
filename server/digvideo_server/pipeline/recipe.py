"""The parts that a method is put together from, and what passes between them."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, TypedDict

from digvideo.wire.replies import Evidence, Query
from digvideo.wire.requests import Question
from digvideo_server.core.arrays import Floats, Indices
from digvideo_server.core.concurrency import Report
from digvideo_server.indexing.lines import Lines
from digvideo_server.indexing.scenes import SceneTrack
from digvideo_server.indexing.track import Track
from digvideo_server.library.videos import StoredVideo
from digvideo_server.method.clues import Clues, is_foreign, read_clues
from digvideo_server.method.passages import Passage
from digvideo_server.method.sample import Scenes
from digvideo_server.models import reader
from digvideo_server.models.chat import Detail, Style
from digvideo_server.models.served import Models
from digvideo_server.pipeline.frame_loader import FrameLoader


class Inquiry:
    """One question about one video, and what there is to answer it with."""

    def __init__(self, query: Query, video: StoredVideo, models: Models, report: Report) -> None:
        self.query, self.video, self.models, self.report = query, video, models, report
        self.question, self.timeline = query.question, video.file.timeline
        self.frames = FrameLoader(video.file)
        self._meanings: dict[str, Floats] = {}
        self._in_english: Question | None = None

    async def in_english(self) -> Question:
        """The image-text model knows no other language, and a small LMM hardly does."""
        if self._in_english is None:
            text = self.question.question
            if is_foreign(text):
                text = await reader.in_english(self.models.reader(self.query.video_id), text) or text
            self._in_english = self.question.model_copy(update={"question": text})
        return self._in_english

    async def readable(self) -> str:
        """The question, as the reader can read it."""
        return (
            self.question if reader.can_read(self.question.question) else await self.in_english()
        ).question

    async def meanings(self, question: str) -> Floats:
        """Of the question, and then of each option."""
        if question not in self._meanings:
            self._meanings[question] = await self.models.embed_texts(
                "sentence", [question, *self.question.options]
            )
        return self._meanings[question]

    @cached_property
    def clues(self) -> Clues:
        return read_clues(self.question.question, self.question.options, self.timeline.duration_s)


class Scored(NamedTuple):
    """What a retriever made of each stretch of a video's pictures."""

    stretches: Scenes  # they tile the video, and a frame stands for each
    similarities: Floats  # a row for each text that stands for the question
    scores: Floats  # from 0 to 100, or NaN
    selected: Indices


class Hit(NamedTuple):
    passage: Passage
    score: float  # above 0 if it is likely to have to do with the question
    backs: Sequence[float] = ()  # how far it speaks for each option


class Hits(NamedTuple):
    """What a retriever made of a video's lines."""

    best: Sequence[Hit]
    track: Lines
    nearness: Mapping[str, float] = {}  # of each passage's text to the question, by words and meaning alone


class Retriever[T](Protocol):
    @property
    def track(self) -> Track[T]: ...

    async def prepare(self, track: T) -> None:
        """Do now what any question would need."""

    async def retrieve(self, inquiry: Inquiry, track: T) -> Scored | Hits: ...


class Sampled(NamedTuple):
    frames_s: Floats
    segments_s: Floats  # rows of start and end
    details: Sequence[Detail] | None = None  # how much of each frame the answer needs, if not all
    hits: Sequence[Hit] = ()  # the best first
    ranked_s: Sequence[float] = ()  # the frames, the best first, if they have an order
    closest: tuple[float, float] | None = (
        None  # the time and the cosine of the r-frame most like the question
    )


class Answer(NamedTuple):
    answer: str
    choice: int | None
    found: bool
    citations: Sequence[Evidence]
    ran_out: bool = False


class Found(TypedDict, total=False):
    """By the name of its retriever."""

    scenes: Scored
    speech: Hits
    text: Hits
    cuts_s: Sequence[float]  # in place of the scenes: those near the times that the question names


type OnToken = Callable[[str], None]
type Answerer = Callable[[Inquiry, "Recipe", Sampled, OnToken], Awaitable[Answer]]
type Sampler = Callable[[Inquiry, Found, int], Sampled]  # the last is the budget of frames


@dataclass(frozen=True)
class Recipe:
    classifier: Literal["reasoning", "examples", "global", "localized"]
    retrievers: Mapping[str, Retriever[Any]]
    sampler: Sampler
    frames: int
    answer_pixels: int
    answerer: Answerer
    least_yes: float = 0  # a small LMM's chance of saying that the question's subject is there
    kept_in: SceneTrack | None = None  # whose samples, which it keeps, stand in for the frames near them
    excerpt: Callable[[Inquiry], Awaitable[Found]] | None = None  # for the retrievers, at a named moment
    style: Style = field(default_factory=Style)
