"""The classifier role."""

from digvideo.wire.names import QueryType
from digvideo_server.method import classify
from digvideo_server.models.chat import ChatModel, Prompt, chance_of_yes, prompt

_REASONING_TOKENS = 192
_VERDICTS: tuple[QueryType, ...] = ("global", "localized")


async def by_reasoning(chat: ChatModel, question: str) -> QueryType:
    asked = prompt("classify_by_reasoning", question=question)
    reasoning, _ = await chat.write(asked, _REASONING_TOKENS)
    return _VERDICTS[await chat.pick(Prompt(asked.parts, f"{reasoning}\nVerdict:"), _VERDICTS)]


async def in_one_pass(chat: ChatModel, question: str) -> QueryType:
    p_global = await chance_of_yes(chat, prompt("classify_in_one_pass", question=question))
    return "global" if p_global >= classify.SURELY_GLOBAL else "localized"
