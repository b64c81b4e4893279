"""An LMM behind the tensors of NVIDIA's stock vLLM backend, and nothing else."""

import base64
import copy
import json
import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any, Self

from digvideo.errors import ServerError
from digvideo_server import telemetry
from digvideo_server.calls import token_stream
from digvideo_server.calls.chat import Chat
from digvideo_server.calls.tensors import Infer, tensor, text
from digvideo_server.config import Config, replica_names
from digvideo_server.glance import Glance


class Lmm:
    def __init__(self, infer: Infer, config: Config, model: str) -> None:
        self._infer, self._config, self.model = infer, config, model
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

    async def generate(
        self,
        prompt: str,
        images: Sequence[bytes],
        max_tokens: int,
        on_text: Callable[[str], None] = lambda _: None,
        **sampling: Any,
    ) -> str:
        """Free text. `on_text` gets all that has been written, each time that it grows."""
        written, read_tokens, written_tokens = "", 0, 0

        def add(response: dict[str, Any]) -> None:
            nonlocal written, read_tokens, written_tokens
            read_tokens = response["num_input_tokens"]
            written_tokens += response["num_output_tokens"]
            on_text(written := written + response["text_output"])

        inputs = _inputs(prompt, images, max_tokens=max_tokens, **sampling)
        await token_stream.generate(self._config, self.model, inputs, add)
        telemetry.used(len(images), read_tokens, written_tokens)
        return written

    async def pick(self, prompt: str, images: Sequence[bytes], choices: Sequence[str]) -> int:
        """Which of these texts the model continues with, when it may write no other."""
        constraint = json.dumps({"choice": choices})  # the backend wants a JSON string inside the JSON
        max_tokens = max(map(len, choices)) + 1
        return self._one_of(
            choices,
            await self._call(
                "text_output", prompt, images, max_tokens=max_tokens, structured_outputs=constraint
            ),
        )

    async def pick_word(self, prompt: str, images: Sequence[bytes], words: Sequence[str]) -> int:
        """`pick` for words of one token, in one forward pass."""
        allowed = [token for word in words for token in self.chat.token_ids(word)]
        reply = await self._call("text_output", prompt, images, max_tokens=1, allowed_token_ids=allowed)
        return self._one_of(words, reply.strip())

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
        """A few tokens, in one response."""
        inputs = _inputs(prompt, images, **sampling) | {"return_logprobs": output == "logprobs"}
        outputs = await self._infer(
            self.model, {name: tensor(v) for name, v in inputs.items()}, decoupled=True
        )
        telemetry.used(len(images), outputs["num_input_tokens"].item(), outputs["num_output_tokens"].item())
        return text(outputs[output])

    def _one_of(self, choices: Sequence[str], reply: str) -> int:
        if reply not in choices:
            raise ServerError(f"{self.model} wrote {reply[:40]!r}, which it was not allowed to")
        return choices.index(reply)


def _inputs(prompt: str, images: Sequence[bytes], **sampling: Any) -> dict[str, Any]:
    if glances := {n: image.scale for n, image in enumerate(images) if isinstance(image, Glance)}:
        sampling["extra_args"] = {"glances": glances}  # vLLM's place for what is not its own
    return {
        "text_input": prompt,
        "sampling_parameters": json.dumps({"temperature": 0} | sampling),
        "exclude_input_in_output": True,
        "return_num_input_tokens": True,
        "return_num_output_tokens": True,
    } | ({"image": [base64.b64encode(image).decode() for image in images]} if images else {})
