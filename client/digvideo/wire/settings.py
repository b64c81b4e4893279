"""How to treat one question: the SDK's keyword arguments, the CLI's options, and JSON on the wire."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict, cast

from pydantic import AfterValidator, BeforeValidator, Field, with_config

from digvideo.wire.names import Kind, Method, QueryTypeSetting, Refinement, Reward
from digvideo.wire.requests import Given, checked

MOST_FRAMES, MOST_TOKENS = 1024, 2048  # of a selection, and of an answer


def _as_a_list(kinds: object) -> object:
    return re.findall(r"[^,+\s]+", kinds.lower()) if isinstance(kinds, str) else kinds


Kinds = Annotated[Sequence[Kind], Field(min_length=1), AfterValidator(lambda kinds: sorted(set(kinds)))]
if TYPE_CHECKING:
    Use = str | Kinds | None
else:
    Use = Annotated[Kinds | None, BeforeValidator(_as_a_list)]


@with_config(extra="forbid", allow_inf_nan=False)
class Settings(TypedDict, total=False):
    """One that is absent or None is left to the method and the server's profile."""

    method: Method
    use: Use
    frames: Annotated[int | None, Field(ge=1, le=MOST_FRAMES)]
    query_type: QueryTypeSetting
    window: Annotated[int | None, Field(ge=0, le=1024)]
    shortlist: Annotated[int | None, Field(ge=0)]  # 0 scores every scene
    refinement: Refinement | None
    max_tokens: Annotated[int | None, Field(ge=1, le=MOST_TOKENS)]
    instructions: Annotated[str | None, Field(max_length=8000)]  # for an open answer's manner
    temperature: Annotated[float | None, Field(ge=0, le=2)]  # of an open answer's words
    top_p: Annotated[float | None, Field(gt=0, le=1)]
    reward: Reward | None
    reward_model: Literal["reward", "lmm"] | None  # the server's own, or the one that answers
    r_frames: Annotated[int | None, Field(ge=1, le=10_000)]  # so many, evenly spaced, in place of scenes
    r_frame_fps: Annotated[float | None, Field(gt=0, le=2)]  # or so many a second
    fps: Annotated[float | None, Field(gt=0, le=120)]  # for the method of that name


def _without_defaults(settings: Settings) -> Settings:
    if settings.get("r_frames") and settings.get("r_frame_fps"):
        raise ValueError("give r_frames or r_frame_fps, not both")
    if settings.get("fps") and settings.get("method") != "fps":
        raise ValueError("fps is a setting of the method fps")
    if settings.get("method", "dig") != "dig" and settings.get("use") not in (None, ["pictures"]):
        raise ValueError("use: only the method dig uses more than pictures")
    defaults = {"method": "dig", "query_type": "auto"}
    return cast(Settings, {name: value for name, value in settings.items() if value != defaults.get(name)})


CheckedSettings = Annotated[Settings, AfterValidator(_without_defaults)]


def checked_settings(given: Given) -> Settings:
    """Only those that differ from their defaults."""
    return cast(Settings, checked(CheckedSettings, given))
