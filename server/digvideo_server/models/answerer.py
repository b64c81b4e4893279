"""The answer role."""

from collections.abc import Callable, Iterable
from string import ascii_uppercase

from digvideo.wire.requests import Question
from digvideo_server.models.chat import ChatModel, Picture, prompt


async def answer(
    chat: ChatModel,
    question: Question,
    frames_s: Iterable[float],
    pictures: list[Picture],
    max_tokens: int,
    on_token: Callable[[str], None] = lambda _: None,
    instructions: str | None = None,
) -> tuple[str, int | None]:
    """The answer's text and, with options, the index of the one chosen. The tokens add up to the text."""
    asked, sent = prompt("answer", pictures, **dict(question), frames_s=frames_s), 0

    def send_news(written: str) -> None:
        nonlocal sent
        if news := written.strip()[sent:]:
            sent += len(news)
            on_token(news)

    if not question.options:
        return (await chat.write(asked.followed_by(instructions), max_tokens, send_news)).text.strip(), None
    choice = await chat.pick(asked, ascii_uppercase[: len(question.options)])
    send_news(question.options[choice])
    return question.options[choice], choice
