"""The reader role: what a chat model is asked about words alone."""

import math
import re
from collections.abc import Callable, Sequence
from string import ascii_uppercase

from digvideo.wire.replies import Evidence
from digvideo.wire.requests import Turn
from digvideo_server.method.clues import is_foreign
from digvideo_server.models.chat import ChatModel, Prompt, Style, chance_of_yes, prompt
from digvideo_server.models.sentences import write_sentences

_SUMMARY_SENTENCES, _TITLE_SENTENCES = 3, 8
_TITLE_TOKENS, _ADDED_TOKENS = 32, 48
# The scripts of South and South-East Asia take it several tokens a letter, and it cannot write them.
_BYTE_BY_BYTE = re.compile(r"[\u0900-\u17ff]")
_ASIDE = re.compile(r" \([^()]*\)")  # where it adds what it knows from elsewhere


def can_read(text: str) -> bool:
    return len(_BYTE_BY_BYTE.findall(text)) <= len(text) / 10


async def answer(chat: ChatModel, question: str, lines: Sequence[Evidence], style: Style) -> str:
    """One sentence, which nothing has checked."""
    asked = _asked(question, lines).in_style(style)
    return _ASIDE.sub("", await write_sentences(chat, asked, style.max_tokens, 1, bool))


async def sum_up(
    chat: ChatModel,
    question: str,
    lines: Sequence[Evidence],
    style: Style,
    allows: Callable[[str], bool],
    on_sentence: Callable[[str], None],
) -> str:
    asked = _asked(question, lines, sums_up=True).in_style(style)
    return await write_sentences(chat, asked, style.max_tokens, _SUMMARY_SENTENCES, allows, on_sentence)


async def choose(chat: ChatModel, question: str, lines: Sequence[Evidence], options: Sequence[str]) -> int:
    asked = _asked(question, lines, options)
    return await chat.pick(asked, ascii_uppercase[: len(options)])


async def title(chat: ChatModel, said: Sequence[str]) -> str:
    """From sentences spread over the part."""
    asked = prompt("title", said=said[:: math.ceil(len(said) / _TITLE_SENTENCES)])
    return (await write_sentences(chat, asked, _TITLE_TOKENS, 1, bool)).strip('"*. ')


async def in_english(chat: ChatModel, question: str) -> str:
    return (await chat.write(prompt("translate", question=question), len(question.encode()))).text.strip()


async def stand_alone(chat: ChatModel, turns: Sequence[Turn], question: str) -> str:
    asked = prompt("stand_alone", turns=turns, question=question)
    written = await chat.write(asked, len(question.encode()) + _ADDED_TOKENS)
    return written.text.strip().partition("\n")[0].strip('" ') or question


async def support(chat: ChatModel, lines: Sequence[Evidence], claim: str) -> float:
    """The chance that these lines bear the claim out."""
    return await chance_of_yes(chat, prompt("check", lines=_in_order(lines), claim=claim))


async def bearing(chat: ChatModel, lines: Sequence[Evidence], question: str) -> float:
    """The chance that these lines answer the question at all."""
    return await chance_of_yes(chat, prompt("holds", lines=_in_order(lines), question=question))


def _asked(
    question: str, lines: Sequence[Evidence], options: Sequence[str] = (), sums_up: bool = False
) -> Prompt:
    given = {"question": question, "options": options, "sums_up": sums_up, "foreign": is_foreign(question)}
    return prompt("read", (), lines=_in_order(lines), **given)


def _in_order(lines: Sequence[Evidence]) -> list[Evidence]:
    return sorted(lines, key=lambda line: line.start_s)
