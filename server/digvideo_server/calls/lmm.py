"""An LMM behind the tensors of NVIDIA's stock vLLM backend, and nothing else."""

import base64
import copy
import json
import math
import zlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from digvideo.errors import ServerError
from digvideo_server.calls.chat import Chat
from digvideo_server.calls.tensors import Infer, strings, text
from digvideo_server.config import Config, replica_names


class Lmm:
    def __init__(self, infer: Infer, config: Config, model: str) -> None:
        self._infer, self.model = infer, model
        self._names = replica_names(model, config.profile.replicas.get(model, 1))
        self.chat = Chat(config.export_dir(model))

    def replicas(self) -> list[Self]:
        return [self._as(name) for name in self._names]

    def replica_for(self, key: str) -> Self:
        """Always the same one for a key, so that a video's questions find its frames in the KV cache."""
        return self._as(self._names[zlib.crc32(key.encode()) % len(self._names)])

    def _as(self, name: str) -> Self:
        replica = copy.copy(self)
        replica.model = name
        return replica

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
            raise ServerError(f"{self.model} gave no probabilities for {' and '.join(words)}")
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
        return text(await self._infer(self.model, inputs, output, decoupled=True))

    def _one_of(self, choices: Sequence[str], reply: str) -> int:
        if reply not in choices:
            raise ServerError(f"{self.model} wrote {reply[:40]!r}, which it was not allowed to")
        return choices.index(reply)
