"""What the pipeline knows of a chat model, and what it gives one."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from string import ascii_uppercase
from typing import Literal, NamedTuple, Protocol

from jinja2 import Environment, PackageLoader, StrictUndefined

Detail = Literal["low", "medium", "full"]
_PLACE, _IMAGE = "\N{OBJECT REPLACEMENT CHARACTER}", object()
_PROMPTS = Environment(
    loader=PackageLoader(__package__, "prompts"),
    undefined=StrictUndefined,
    trim_blocks=True,
    auto_reload=False,
    finalize=lambda value: _PLACE if value is _IMAGE else str(value).replace(_PLACE, "\N{ZERO WIDTH SPACE}"),
)
_PROMPTS.filters["quoted"] = partial(json.dumps, ensure_ascii=False)


class Picture(NamedTuple):
    jpeg: bytes
    detail: Detail = "full"  # how much of it the question needs; a model may look closer all the same
    time_s: float | None = None  # of a frame


class Style(NamedTuple):
    """How an open answer is written. Only its writer sees this, so it steers no search."""

    max_tokens: int = 256
    instructions: str = ""
    temperature: float = 0
    top_p: float = 1


class Prompt(NamedTuple):
    parts: Sequence[str | Picture]  # the user's turn
    opening: str = ""  # what the reply has said so far
    sampling: Mapping[str, float] = {}  # with none, the likeliest token is always written

    def in_style(self, style: Style) -> "Prompt":
        parts = [*self.parts, f"\n{style.instructions}"] if style.instructions else self.parts
        sampling = {"temperature": style.temperature, "top_p": style.top_p} if style.temperature else {}
        return self._replace(parts=parts, sampling=sampling)


class Written(NamedTuple):
    text: str
    ran_out: bool  # of tokens, before its end


class ChatModel(Protocol):
    name: str
    takes_previews: bool  # whether a small picture serves as well as a large one, below full detail

    async def describe(self) -> str:
        """For `doctor`."""

    async def write(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: Callable[[str], None] = ...,
        stop: Sequence[str] = ...,
        on_chance: Callable[[float], None] | None = ...,
    ) -> Written:
        """Free text. `on_text` gets all of it so far, each time that it grows, and then `on_chance` gets the
        probability of each new token. Either may raise to stop it.
        """

    async def pick(self, prompt: Prompt, choices: Sequence[str]) -> int:
        """Which of these comes next, if nothing else may. Those that open a reply must be single tokens."""

    async def weigh(self, prompt: Prompt, words: Sequence[str]) -> list[float]:
        """The probability that each of these one-token words comes next."""


def prompt(name: str, pictures: Sequence[Picture] = (), **values: object) -> Prompt:
    """A file of prompts/. Each `{{ image }}` in it takes the next picture, which no value can."""
    text = _PROMPTS.get_template(f"{name}.txt").render(values, image=_IMAGE, letters=ascii_uppercase)
    first, *others = text.split(_PLACE)
    parts: list[str | Picture] = [first]
    for picture, after in zip(pictures, others, strict=True):
        parts += [picture, after]
    return Prompt([part for part in parts if part])


async def chance_of_yes(chat: ChatModel, asked: Prompt) -> float:
    p_yes, p_no = await chat.weigh(asked, ["Yes", "No"])
    return p_yes / (p_yes + p_no)
