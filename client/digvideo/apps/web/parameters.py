"""A chat request's parameters. Each is honoured or refused."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from digvideo.apps.web.errors import invalid, unsupported
from digvideo.apps.web.messages import Message
from digvideo.apps.web.schemas import Tuned
from digvideo.wire.requests import Request
from digvideo.wire.settings import MOST_TOKENS, Settings, checked_settings

_SAMPLES_A_SECOND = 2  # that every video is indexed at
_HOLD_WITH_ANY_VALUE = {"parallel_tool_calls", "user", "safety_identifier", "prompt_cache_key"}
# These cannot change the likeliest text, so they matter only with a temperature.
_HOLD_IF_DRAWN_ONLY_WITH: dict[str, list[Any]] = {"top_k": [-1, 0], "min_p": [0], "seed": []}
_HOLD_ONLY_WITH: dict[str, list[Any]] = {
    "n": [1],
    "frequency_penalty": [0],
    "presence_penalty": [0],
    "repetition_penalty": [1],
    "logit_bias": [{}],
    "logprobs": [False],
    "top_logprobs": [0],
    "response_format": [{"type": "text"}],
    "modalities": [["text"]],
    "tools": [[]],
    "tool_choice": ["none", "auto"],
    "store": [False],
    "service_tier": ["auto", "default"],
    "reasoning_effort": ["none"],
    "chat_template_kwargs": [{"enable_thinking": False}, {}],
    "skip_special_tokens": [True],
    "stop_token_ids": [[]],
}
_SETTINGS = Settings.__optional_keys__
Stop = Annotated[str, Field(min_length=1, max_length=1000)]


class StreamOptions(Request):
    include_usage: bool | None = None
    include_obfuscation: Literal[False] | None = None


class Sampling(Request):
    """How vLLM is told which frames to take."""

    fps: float | None = None
    num_frames: int | None = None  # -1 sets no number
    do_sample_frames: Literal[True] | None = None


class MediaOptions(Request):
    video: Sampling = Sampling()


class Choices(Request):
    choice: tuple[str, ...]


class ChatRequest(Tuned):
    model_config = ConfigDict(extra="allow")

    model: str
    messages: list[Message]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_completion_tokens: int | None = Field(None, ge=1)
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    stop: Annotated[
        list[Stop] | None, BeforeValidator(lambda stop: [stop] if isinstance(stop, str) else stop)
    ] = Field(None, max_length=16)
    # vLLM's own
    mm_processor_kwargs: Sampling | None = None
    media_io_kwargs: MediaOptions | None = None
    structured_outputs: Choices | None = None
    guided_choice: tuple[str, ...] | None = None

    def check_the_rest(self) -> None:
        for name, value in (self.model_extra or {}).items():
            if value is None or name in _HOLD_WITH_ANY_VALUE:
                continue
            if name in _HOLD_IF_DRAWN_ONLY_WITH:
                if self.all_settings().get("temperature") and value not in _HOLD_IF_DRAWN_ONLY_WITH[name]:
                    raise unsupported(name, "is not supported with a temperature above 0")
                continue
            if name not in _HOLD_ONLY_WITH:
                raise unsupported(name, "is not supported" + "; put it in `settings`" * (name in _SETTINGS))
            if value not in _HOLD_ONLY_WITH[name]:
                only = json.dumps(_HOLD_ONLY_WITH[name][0])
                raise unsupported(name, f"only {only} is supported; send that, or leave it out")

    def all_options(self) -> tuple[str, ...]:
        choice = self.structured_outputs.choice if self.structured_outputs else ()
        if len(given := set(filter(None, (self.options, self.guided_choice, choice)))) > 1:
            raise invalid("options", "are given in two ways")
        return given.pop() if given else ()

    def all_settings(self) -> Settings:
        settings: dict[str, Any] = dict(self.settings)

        def put(name: str, value: object) -> None:
            if settings.setdefault(name, value) != value:
                raise invalid(f"settings.{name}", "is given in two ways")

        if most := self.max_completion_tokens or self.max_tokens:
            put("max_tokens", min(most, MOST_TOKENS))  # a larger bound then holds too
        for name, value in self.model_dump(include={"temperature", "top_p"}, exclude_none=True).items():
            put(name, value)
        media = self.media_io_kwargs.video if self.media_io_kwargs else None
        for sampling in filter(None, (self.mm_processor_kwargs, media)):
            if sampling.num_frames not in (None, -1):
                put("frames", sampling.num_frames)
            if sampling.fps not in (None, -1, _SAMPLES_A_SECOND):
                put("method", "fps")
                put("fps", sampling.fps)
        return checked_settings(settings)
