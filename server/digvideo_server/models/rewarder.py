"""The reward role: how much one r-frame has to do with a question, from 0 to 100."""

from digvideo.wire.errors import ServerError
from digvideo.wire.requests import Question
from digvideo_server.method.reward import yes_no_reward
from digvideo_server.models.chat import ChatModel, Picture, Prompt, prompt

_ATTEMPTS = 3
_DESCRIPTION_TOKENS = 128
_SCORES = [str(score) for score in range(101)]


async def reward(
    chat: ChatModel, style: str, question: Question, picture: Picture, time_s: float, duration_s: float
) -> float:
    asked = prompt(f"reward_{style}", [picture], **dict(question), time_s=time_s, duration_s=duration_s)
    for _ in range(_ATTEMPTS):
        try:
            if style == "describe":
                return await _describe_then_score(chat, asked)
            return yes_no_reward(*await chat.weigh(asked, ["Yes", "No"]))
        except ServerError as error:
            failure = error
    raise ServerError(f"scoring the frame at {time_s:.1f} s failed {_ATTEMPTS} times: {failure}")


async def _describe_then_score(chat: ChatModel, asked: Prompt) -> float:
    # A small model keeps to no format, so we write the labels and it may write only a score.
    # The second call finds the first one's tokens in the prefix cache.
    description, _ = await chat.write(Prompt(asked.parts, "Description:"), _DESCRIPTION_TOKENS, stop=["\n"])
    return await chat.pick(Prompt(asked.parts, f"Description:{description}\nScore:"), _SCORES)
