"""A chat model's text, let through one sentence at a time, so that none is shown and then taken back."""

from collections.abc import Callable
from contextlib import suppress

from digvideo.wire.names import CUT_SHORT
from digvideo_server.method import wording
from digvideo_server.models.chat import ChatModel, Prompt


class _Enough(Exception):
    pass


async def write_sentences(
    chat: ChatModel,
    prompt: Prompt,
    max_tokens: int,
    most: int | None,
    allows: Callable[[str], bool],
    on_sentence: Callable[[str], None] = lambda _: None,
    least_chance: float = 0,
) -> str:
    """It ends after `most` sentences, or before one that loops, is not allowed, or has a mere guess in it."""
    kept: list[str] = []

    def keep(sentence: str) -> None:
        if wording.loops(sentence, kept) or not allows(sentence):
            raise _Enough
        on_sentence(sentence)
        kept.append(sentence)
        if len(kept) == most:
            raise _Enough

    def on_text(text: str) -> None:
        for sentence in wording.whole_sentences(text.lstrip())[len(kept) :]:
            keep(sentence)
        if wording.loops(text.lstrip().removeprefix("".join(kept)), ()):
            raise _Enough

    def on_chance(chance: float) -> None:
        if chance < least_chance:
            raise _Enough

    with suppress(_Enough):
        text, ran_out = await chat.write(
            prompt, max_tokens, on_text, on_chance=on_chance if least_chance else None
        )
        if rest := text.strip().removeprefix("".join(kept)):
            keep(rest + CUT_SHORT * (ran_out and not wording.whole_sentences(f"{rest} ")))
    return "".join(kept)
