"""The answer role."""

from collections.abc import Callable, Iterable
from string import ascii_uppercase

from digvideo.wire.requests import Question
from digvideo_server.models.chat import ChatModel, Picture, Style, Written, prompt


async def answer(
    chat: ChatModel,
    question: Question,
    frames_s: Iterable[float],
    pictures: list[Picture],
    style: Style,
    on_token: Callable[[str], None] = lambda _: None,
) -> tuple[Written, int | None]:
    """The answer's text and, with options, the index of the one chosen. The tokens add up to the text."""
    asked, sent = prompt("answer", pictures, **dict(question), frames_s=frames_s), 0

    def send_news(written: str) -> None:
        nonlocal sent
        if news := written.strip()[sent:]:
            sent += len(news)
            on_token(news)

    if not question.options:
        text, ran_out = await chat.write(asked.in_style(style), style.max_tokens, send_news)
        return Written(text.strip(), ran_out), None
    choice = await chat.pick(asked, ascii_uppercase[: len(question.options)])
    send_news(question.options[choice])
    return Written(question.options[choice], False), choice
