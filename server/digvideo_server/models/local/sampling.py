"""The part of vLLM's SamplingParams that digvideo uses. Any other key is refused."""

from typing import Annotated, Literal

from pydantic import Field, Json

from digvideo.wire.requests import Request

# The right scene's reward beats another's 86% and 96% of the time, and 96% in full. Neither does for the
# frames that hold an answer: small print is misread.
GLANCES = {"low": 1 / 2, "medium": 3 / 4}


class StructuredOutputs(Request):
    choice: list[str] = Field(min_length=1)


class ExtraArgs(Request):
    # By an image's number, the share of the usual side at which it is encoded.
    glances: dict[int, Annotated[float, Field(ge=1 / 4, le=1)]] = Field(default_factory=dict)


class SamplingParams(Request):
    temperature: float = Field(1, ge=0)
    top_p: float = Field(1, gt=0, le=1)
    max_tokens: int = Field(16, ge=1)
    stop: list[str] = Field(default_factory=list)
    allowed_token_ids: list[int] | None = Field(None, min_length=1)
    structured_outputs: Json[StructuredOutputs] | None = None
    logprobs: int | None = Field(None, ge=0, le=20)
    extra_args: ExtraArgs = ExtraArgs()


FinishReason = Literal["stop", "length"]
