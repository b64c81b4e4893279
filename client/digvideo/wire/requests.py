"""What a user wrote is checked strictly, on both sides of the wire."""

import reprlib
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Self, cast

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator

from digvideo.wire.errors import InvalidRequest

Given = Mapping[str, Any] | str | bytes  # fields, or their JSON
_adapter = cache(TypeAdapter[Any])


def checked(kind: Any, given: Given) -> Any:
    """The first fault becomes a one-line error."""
    adapter = _adapter(kind)
    try:
        return adapter.validate_python(given) if isinstance(given, Mapping) else adapter.validate_json(given)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        reason = fault["msg"].removeprefix("Value error, ")
        got = "" if isinstance(fault["input"], dict) else f" (got {reprlib.repr(fault['input'])})"
        raise InvalidRequest(f"{place}: {reason}{got}" if place else reason + got) from None


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, given: Given) -> Self:
        return cast(Self, checked(cls, given))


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


class Turn(Request):
    """An earlier question of a conversation, and the answer that it got."""

    question: str = Field(max_length=8000)
    answer: str = Field(max_length=32_000)
    at_s: float | None = Field(None, ge=0)  # the moment that the answer rested on; if None, it is found again


class Conversation(Request):
    history: tuple[Turn, ...] = Field((), max_length=1000)  # the oldest first
