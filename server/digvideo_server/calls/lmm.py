"""An LMM behind the tensors of NVIDIA's stock vLLM backend, and nothing else."""

import base64
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from digvideo.errors import ServerError
from digvideo_server.calls.chat import Chat
from digvideo_server.calls.tensors import Infer, strings, text
from digvideo_server.config import Config


class Lmm:
    def __init__(self, infer: Infer, config: Config, model: str) -> None:
        self._infer, self._model = infer, model
        self.chat = Chat(config.export_dir(model))

    async def generate(self, prompt: str, images: Sequence[bytes], max_tokens: int, **sampling: Any) -> str:
        return await self._call("text_output", prompt, images, max_tokens=max_tokens, **sampling)

    async def pick(self, prompt: str, images: Sequence[bytes], choices: Sequence[str]) -> int:
        """Which of these texts the model continues with, when it may write no other."""
        constraint = json.dumps({"choice": choices})  # the backend wants a JSON string inside the JSON
        max_tokens = max(map(len, choices)) + 1
        return self._one_of(
            choices, await self.generate(prompt, images, max_tokens, structured_outputs=constraint)
        )

    async def pick_word(self, prompt: str, images: Sequence[bytes], words: Sequence[str]) -> int:
        """`pick` for words of one token, in one forward pass."""
        allowed = [token for word in words for token in self.chat.token_ids(word)]
        return self._one_of(
            words, (await self.generate(prompt, images, 1, allowed_token_ids=allowed)).strip()
        )

    async def weigh_words(self, prompt: str, images: Sequence[bytes], words: Sequence[str]) -> list[float]:
        """The probability that the reply opens with each of these one-token words."""
        spellings = [self.chat.token_ids(word) for word in words]
        allowed = [token for tokens in spellings for token in tokens]
        # These are the allowed tokens' logprobs only under vLLM's logprobs_mode "processed_logprobs".
        reply = await self._call(
            "logprobs", prompt, images, max_tokens=1, allowed_token_ids=allowed, logprobs=len(allowed)
        )
        try:
            logprobs = json.loads(reply)[0]
            weights = [sum(math.exp(logprobs[str(t)]["logprob"]) for t in tokens) for tokens in spellings]
        except (ValueError, LookupError, TypeError):
            weights = []
        if not sum(weights) > 0:  # NaN too
            raise ServerError(f"{self._model} gave no probabilities for {' and '.join(words)}")
        return weights

    async def _call(self, output: str, prompt: str, images: Sequence[bytes], **sampling: Any) -> str:
        inputs = {
            "text_input": strings(prompt),
            "sampling_parameters": strings(json.dumps({"temperature": 0} | sampling)),
            "exclude_input_in_output": np.array([True]),
            "return_logprobs": np.array([output == "logprobs"]),
        }
        if images:
            inputs["image"] = strings(*map(base64.b64encode, images))
        return text(await self._infer(self._model, inputs, output, decoupled=True))

    def _one_of(self, choices: Sequence[str], reply: str) -> int:
        if reply not in choices:
            raise ServerError(f"{self._model} wrote {reply[:40]!r}, which it was not allowed to")
        return choices.index(reply)
