"""The answer role."""

from string import ascii_uppercase

from digvideo.wire import Question
from digvideo_server.calls.lmm import Lmm


async def answer(
    lmm: Lmm, question: Question, frames_s: list[float], jpegs: list[bytes], max_tokens: int
) -> tuple[str, int | None]:
    """The answer's text and, for a question with options, the index of the one chosen."""
    prompt = lmm.chat.prompt("answer", **dict(question), frames_s=frames_s)
    if not question.options:
        return (await lmm.generate(prompt, jpegs, max_tokens)).strip(), None
    choice = await lmm.pick_word(prompt, jpegs, list(ascii_uppercase[: len(question.options)]))
    return question.options[choice], choice
