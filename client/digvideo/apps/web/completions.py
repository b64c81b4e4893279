"""A result as OpenAI's chat completion, whole or in chunks."""

import secrets
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from digvideo.wire.clock import clock
from digvideo.wire.replies import Evidence, Result
from digvideo.wire.stops import before_stop

MODEL = "digvideo"
type FinishReason = Literal["stop", "length"]


class UrlCitation(BaseModel):
    url: str = Field(description="The frame at that moment.")
    title: str
    start_index: int = 0
    end_index: int


class Annotation(BaseModel):
    type: Literal["url_citation"] = "url_citation"
    url_citation: UrlCitation
    evidence: Evidence
    at_s: float | None = Field(description="The moment that the answer rests on, for a later question.")


class Answer(BaseModel):
    """Beside these are the other fields of a `Result`."""

    model_config = ConfigDict(extra="allow")

    role: Literal["assistant"] = "assistant"
    content: str
    refusal: None = None
    annotations: list[Annotation]


class TokenUsage(BaseModel):
    """Beside these are the fields of a result's `usage`."""

    model_config = ConfigDict(extra="allow")

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class Choice(BaseModel):
    index: Literal[0] = 0
    message: Answer
    logprobs: None = None
    finish_reason: FinishReason


class Head(BaseModel):
    id: str = Field(default_factory=lambda: f"chatcmpl-{secrets.token_hex(12)}")
    created: int = Field(default_factory=lambda: int(time.time()))
    model: str = MODEL


class Completion(Head):
    object: Literal["chat.completion"] = "chat.completion"
    choices: list[Choice]
    usage: TokenUsage


class Change(BaseModel):
    index: Literal[0] = 0
    delta: dict[str, Any]
    logprobs: None = None
    finish_reason: FinishReason | None = None


class Chunk(Head):
    object: Literal["chat.completion.chunk"] = "chat.completion.chunk"
    choices: list[Change]
    usage: TokenUsage | None = None


def choice_of(result: Result, stops: Sequence[str], frame_url: Callable[[Evidence], str]) -> Choice:
    text = before_stop(result.answer, stops)
    annotations = [
        Annotation(
            url_citation=UrlCitation(url=frame_url(cited), title=_title(cited), end_index=len(text)),
            evidence=cited,
            at_s=result.turn.at_s,
        )
        for cited in result.citations
    ]
    rest = result.model_dump(mode="json", exclude={"answer", "citations", "usage", "ran_out"})
    ran_out = text == result.answer and result.ran_out
    message = Answer(content=text, annotations=annotations, **rest)
    return Choice(message=message, finish_reason="length" if ran_out else "stop")


def usage_of(result: Result) -> TokenUsage:
    read, written = result.usage.prompt_tokens, result.usage.generated_tokens
    return TokenUsage(completion_tokens=written, total_tokens=read + written, **result.usage.model_dump())


def settled(text: str, stops: Sequence[str]) -> str:
    """The part of a growing text in which no stop sequence can yet turn out to begin."""
    unsure = max(map(len, stops), default=1) - 1
    return before_stop(text, stops)[: max(len(text) - unsure, 0)]


def _title(cited: Evidence) -> str:
    when = clock(cited.start_s)
    return {"frame": f"Frame at {when}", "speech": f"Said at {when}", "text": f"On screen at {when}"}[
        cited.kind
    ]
