"""OpenAI's messages, and the video, the question and the earlier turns that they hold."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from digvideo.apps.web.errors import invalid
from digvideo.apps.web.inline import MARK
from digvideo.wire.requests import Request, Turn

_ASKS_NOTHING = re.compile(r"\s*you are a helpful (ai )?assistant\.?\s*", re.IGNORECASE)


def _or_its_text(wrap: Any) -> BeforeValidator:
    return BeforeValidator(lambda given: wrap(given) if isinstance(given, str) else given)


class TextPart(Request):
    type: Literal["text"]
    text: str


class Url(Request):
    url: str = Field(description="An http(s), s3 or data: URL, or the id of an uploaded file.")


class VideoPart(Request):
    type: Literal["video_url"]
    video_url: Annotated[Url, _or_its_text(lambda url: {"url": url})]
    uuid: str | None = Field(None, description="vLLM's key for its cache. Videos are known by content here.")


class FileGiven(Request):
    file_id: str | None = None
    file_data: str | None = None
    filename: str | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.file_id is None) == (self.file_data is None):
            raise ValueError("give file_id or file_data")
        return self


class FilePart(Request):
    type: Literal["file"]
    file: FileGiven


type Part = Annotated[TextPart | VideoPart | FilePart, Field(discriminator="type")]
_AS_PARTS = _or_its_text(lambda text: [{"type": "text", "text": text}])


class UserMessage(Request):
    role: Literal["user"]
    content: Annotated[list[Part], _AS_PARTS]
    name: str | None = None


class SystemMessage(Request):
    role: Literal["system", "developer"]
    content: Annotated[list[TextPart], _AS_PARTS]
    name: str | None = None


class EchoedAnnotation(BaseModel):
    at_s: float | None = None


class AssistantMessage(BaseModel):
    """Callers send our own messages back, so other fields are passed over."""

    role: Literal["assistant"]
    content: Annotated[list[TextPart], _AS_PARTS]
    annotations: list[EchoedAnnotation] | None = None
    tool_calls: list[Any] | None = Field(None, max_length=0)


type Message = Annotated[UserMessage | SystemMessage | AssistantMessage, Field(discriminator="role")]


class Asked(NamedTuple):
    video: str
    filename: str
    question: str
    history: list[Turn]
    instructions: str


def read_messages(messages: Sequence[Message]) -> Asked:
    instructions = [_text_of([one]) for one in messages if isinstance(one, SystemMessage)]
    spoken = [one for one in messages if not isinstance(one, SystemMessage)]
    question, history = "", list[Turn]()
    for role, group in groupby(spoken, lambda message: message.role):
        run = list(group)
        if role == "user":
            question = _text_of(run)
        elif question:
            turn = {"question": question, "answer": _text_of(run), "at_s": _moment_of(run[-1])}
            question, history = "", [*history, Turn.checked(turn)]
    if not question:
        raise invalid("messages", "must end with a question from the user")
    instructions = [text for text in instructions if not _ASKS_NOTHING.fullmatch(text)]
    return Asked(*_video_in(spoken), question, history, "\n".join(instructions))


def _text_of(messages: Sequence[Message]) -> str:
    parts = [part for message in messages for part in message.content]
    return "\n".join(part.text for part in parts if isinstance(part, TextPart)).strip()


def _moment_of(message: Message) -> float | None:
    return (
        message.annotations[0].at_s if isinstance(message, AssistantMessage) and message.annotations else None
    )


def _video_in(messages: Sequence[Message]) -> tuple[str, str]:
    """With the name to store it under."""
    named = list[tuple[str, str]]()
    for part in (part for message in messages for part in message.content):
        if isinstance(part, VideoPart):
            named.append((part.video_url.url, "video"))
        elif isinstance(part, FilePart):
            named.append((part.file.file_data or part.file.file_id or "", part.file.filename or "video"))
    if (count := len({video.removeprefix(MARK) for video, _ in named})) != 1:
        raise invalid("messages", f"must hold one video, as a video_url or a file part (got {count})")
    return named[0]
