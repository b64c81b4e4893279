"""The part of vLLM's SamplingParams that digvideo uses. Any other key is refused."""

from typing import Literal

from pydantic import Field, Json

from digvideo.wire import Request


class StructuredOutputs(Request):
    choice: list[str] = Field(min_length=1)


class ExtraArgs(Request):
    glances: list[int] = Field(default_factory=list)  # which images to encode at half of their side


class SamplingParams(Request):
    temperature: float = Field(1, ge=0)
    max_tokens: int = Field(16, ge=1)
    stop: list[str] = Field(default_factory=list)
    allowed_token_ids: list[int] | None = Field(None, min_length=1)
    structured_outputs: Json[StructuredOutputs] | None = None
    logprobs: int | None = Field(None, ge=0, le=20)
    extra_args: ExtraArgs = ExtraArgs()


FinishReason = Literal["stop", "length"]
