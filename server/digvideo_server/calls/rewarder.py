"""The reward role: how much one r-frame has to do with a question, from 0 to 100."""

from dataclasses import dataclass

from digvideo.errors import ServerError
from digvideo.wire import Question
from digvideo_server.calls.lmm import Lmm
from digvideo_server.method.reward import yes_no_reward

ATTEMPTS = 3
_DESCRIPTION_TOKENS = 128
_SCORES = [f" {score}" for score in range(101)]


@dataclass(frozen=True)
class Rewarder:
    lmm: Lmm
    style: str
    question: Question
    duration_s: float

    async def score(self, jpeg: bytes, time_s: float) -> float:
        prompt = self.lmm.chat.prompt(
            f"reward_{self.style}", **dict(self.question), time_s=time_s, duration_s=self.duration_s
        )
        call = self._describe_then_score if self.style == "describe" else self._yes_or_no
        for _ in range(ATTEMPTS):
            try:
                return await call(prompt, jpeg)
            except ServerError as error:
                failure = error
        raise ServerError(f"scoring the frame at {time_s:.1f} s failed {ATTEMPTS} times: {failure}")

    async def _yes_or_no(self, prompt: str, jpeg: bytes) -> float:
        return yes_no_reward(*await self.lmm.weigh_words(prompt, [jpeg], ["Yes", "No"]))

    async def _describe_then_score(self, prompt: str, jpeg: bytes) -> float:
        # A small model keeps to no format, so we write the labels and it may write only a score.
        # The second call finds the first one's tokens in the prefix cache.
        prompt += "Description:" if prompt[-1].isspace() else " Description:"
        description = await self.lmm.generate(prompt, [jpeg], _DESCRIPTION_TOKENS, stop=["\n"])
        return await self.lmm.pick(f"{prompt}{self.lmm.chat.plain(description)}\nScore:", [jpeg], _SCORES)
