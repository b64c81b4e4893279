"""An LMM behind the tensors of NVIDIA's stock vLLM backend, and nothing else."""

import base64
import copy
import io
import json
import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any, Self

from PIL import Image

from digvideo.errors import ServerError
from digvideo_server import telemetry
from digvideo_server.calls import token_stream
from digvideo_server.calls.chat import Chat
from digvideo_server.calls.tensors import Infer, tensor, text
from digvideo_server.config import Config, replica_names
from digvideo_server.glance import Glance

_THINNEST = 100  # the long side over the short one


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
        await token_stream.generate(self.model, inputs, add)
        telemetry.used(len(images), read_tokens, written_tokens)
        return written

    async def pick(self, prompt: str, images: Sequence[bytes], choices: Sequence[str]) -> int:
        """Which of these texts the model continues with, when it may write no other.

        It is asked for one token wherever they part. vLLM 0.13's structured outputs would take one call, but
        on a CPU they kill an engine that has other requests in its batch.
        """
        left = replies = [self.chat.reply_ids(choice) for choice in choices]
        written: list[int] = []
        while len(left) > 1:
            token, *others = allowed = sorted({ids[len(written)] for ids in left})
            if others:
                token = await self._next_token(prompt + self.chat.text_of(written), images, allowed)
            left = [ids for ids in left if ids[len(written)] == token]
            written.append(token)
        return replies.index(left[0])

    async def pick_word(self, prompt: str, images: Sequence[bytes], words: Sequence[str]) -> int:
        """`pick` for words of one token, which may have a space before them, in one forward pass."""
        choices = {token: n for n, word in enumerate(words) for token in self.chat.token_ids(word)}
        return choices[await self._next_token(prompt, images, list(choices))]

    async def weigh_words(self, prompt: str, images: Sequence[bytes], words: Sequence[str]) -> list[float]:
        """The probability that the reply opens with each of these one-token words."""
        spellings = [self.chat.token_ids(word) for word in words]
        allowed = list(dict.fromkeys(token for tokens in spellings for token in tokens))
        chances = await self._chances(prompt, images, allowed, len(allowed))
        return [sum(chances.get(token, 0) for token in tokens) for tokens in spellings]

    async def _next_token(self, prompt: str, images: Sequence[bytes], allowed: list[int]) -> int:
        chances = await self._chances(prompt, images, allowed, 0)
        return max(chances, key=chances.__getitem__)

    async def _chances(
        self, prompt: str, images: Sequence[bytes], allowed: list[int], count: int
    ) -> dict[int, float]:
        """One forward pass: the probability of the allowed token that wins, and of the `count` likeliest."""
        # These are the allowed tokens' logprobs only under vLLM's logprobs_mode "processed_logprobs".
        inputs = _inputs(prompt, images, max_tokens=1, allowed_token_ids=allowed, logprobs=count)
        tensors = {name: tensor(value) for name, value in (inputs | {"return_logprobs": True}).items()}
        outputs = await self._infer(self.model, tensors, decoupled=True)
        telemetry.used(len(images), outputs["num_input_tokens"].item(), outputs["num_output_tokens"].item())
        try:
            logprobs = json.loads(text(outputs["logprobs"]))[0]
            chances = {int(token): math.exp(entry["logprob"]) for token, entry in logprobs.items()}
        except (ValueError, LookupError, TypeError):
            chances = {}
        if not (sum(chances.values()) > 0 and chances.keys() <= set(allowed)):  # NaN too
            raise ServerError(f"{self.model} gave no probabilities for the tokens that it was allowed")
        return chances


def _inputs(prompt: str, images: Sequence[bytes], **sampling: Any) -> dict[str, Any]:
    if glances := {n: image.scale for n, image in enumerate(images) if isinstance(image, Glance)}:
        sampling["extra_args"] = {"glances": glances}  # vLLM's place for what is not its own
    return {
        "text_input": prompt,
        "sampling_parameters": json.dumps({"temperature": 0} | sampling),
        "exclude_input_in_output": True,
        "return_num_input_tokens": True,
        "return_num_output_tokens": True,
    } | ({"image": [base64.b64encode(_stout(image)).decode() for image in images]} if images else {})


def _stout(image: bytes) -> bytes:
    """A thin strip is padded, because Qwen refuses it."""
    picture = Image.open(io.BytesIO(image))  # which reads only the header
    if min(picture.size) >= (least := math.ceil(max(picture.size) / _THINNEST)):
        return image
    padded = picture.crop((0, 0, max(picture.width, least), max(picture.height, least)))
    padded.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
