"""A chat model behind the tensors of NVIDIA's stock vLLM backend."""

import base64
import io
import json
import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image

from digvideo.wire.errors import ServerError
from digvideo_server.core import telemetry
from digvideo_server.models import token_stream
from digvideo_server.models.chat import Picture, Prompt, Written
from digvideo_server.models.chat_template import ChatTemplate
from digvideo_server.models.tensors import Infer, tensor, text

_THINNEST = 100  # the long side over the short one
_template_in = cache(ChatTemplate)  # replicas share one


class VllmChat:
    takes_previews = False

    def __init__(self, infer: Infer, name: str, folder: Path) -> None:
        self._infer, self.name, self._template = infer, name, _template_in(folder)

    async def describe(self) -> str:
        return "rewards by logprobs"

    async def write(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: Callable[[str], None] = lambda _: None,
        stop: Sequence[str] = (),
        on_chance: Callable[[float], None] | None = None,
    ) -> Written:
        written, read_tokens, written_tokens = "", 0, 0

        def add(response: dict[str, Any]) -> None:
            nonlocal written, read_tokens, written_tokens
            read_tokens = response["num_input_tokens"]
            written_tokens += response["num_output_tokens"]
            on_text(written := written + response["text_output"])
            if on_chance:
                for step in json.loads(response["logprobs"]):
                    on_chance(math.exp(max(token["logprob"] for token in step.values())))

        if on_chance:
            inputs = self._inputs(prompt, max_tokens=max_tokens, stop=stop, logprobs=0)
            inputs["return_logprobs"] = True
        else:
            inputs = self._inputs(prompt, max_tokens=max_tokens, stop=stop)
        try:
            await token_stream.generate(self.name, inputs, add)
        finally:
            _count(inputs, read_tokens, written_tokens)
        return Written(written, written_tokens >= max_tokens)

    async def pick(self, prompt: Prompt, choices: Sequence[str]) -> int:
        """The model is asked for one token wherever the choices part."""
        if prompt.opening:
            left = [(n, self._template.reply_ids(f" {choice}")) for n, choice in enumerate(choices)]
        else:
            left = [(n, [t]) for n, word in enumerate(choices) for t in self._template.token_ids(word)]
        written: list[int] = []
        while len(left) > 1:
            token, *others = allowed = sorted({ids[len(written)] for _, ids in left})
            if others:
                so_far = prompt._replace(opening=prompt.opening + self._template.text_of(written))
                chances = await self._chances(so_far, allowed, 0)
                token = max(chances, key=chances.__getitem__)
            left = [(n, ids) for n, ids in left if ids[len(written)] == token]
            written.append(token)
        return left[0][0]

    async def weigh(self, prompt: Prompt, words: Sequence[str]) -> list[float]:
        spellings = [self._template.token_ids(word) for word in words]
        allowed = list(dict.fromkeys(token for tokens in spellings for token in tokens))
        chances = await self._chances(prompt, allowed, len(allowed))
        return [sum(chances.get(token, 0) for token in tokens) for tokens in spellings]

    async def _chances(self, prompt: Prompt, allowed: list[int], count: int) -> dict[int, float]:
        """One forward pass: the probability of the allowed token that wins, and of the `count` likeliest."""
        # These are the allowed tokens' logprobs only under vLLM's logprobs_mode "processed_logprobs".
        inputs = self._inputs(prompt, max_tokens=1, allowed_token_ids=allowed, logprobs=count)
        tensors = {name: tensor(value) for name, value in (inputs | {"return_logprobs": True}).items()}
        outputs = await self._infer(self.name, tensors, decoupled=True)
        _count(inputs, outputs["num_input_tokens"].item(), outputs["num_output_tokens"].item())
        try:
            logprobs = json.loads(text(outputs["logprobs"]))[0]
            chances = {int(token): math.exp(entry["logprob"]) for token, entry in logprobs.items()}
        except (ValueError, LookupError, TypeError):
            chances = {}
        if not (sum(chances.values()) > 0 and chances.keys() <= set(allowed)):  # NaN too
            raise ServerError(f"{self.name} gave no probabilities for the tokens that it was allowed")
        return chances

    def _inputs(self, prompt: Prompt, **sampling: Any) -> dict[str, Any]:
        pictures = [part for part in prompt.parts if isinstance(part, Picture)]
        return {
            "text_input": self._text(prompt),
            "sampling_parameters": json.dumps({**self._sampling(pictures), **prompt.sampling, **sampling}),
            "exclude_input_in_output": True,
            "return_num_input_tokens": True,
            "return_num_output_tokens": True,
        } | ({"image": [base64.b64encode(_stout(p.jpeg)).decode() for p in pictures]} if pictures else {})

    def _text(self, prompt: Prompt) -> str:
        return self._template.render(prompt)

    def _sampling(self, pictures: Sequence[Picture]) -> dict[str, Any]:
        return {"temperature": 0}


def _count(inputs: dict[str, Any], read: int, written: int) -> None:
    frames = len(inputs.get("image", []))
    telemetry.trace().usage.update(calls=1, frames=frames, prompt_tokens=read, generated_tokens=written)


def _stout(image: bytes) -> bytes:
    """A thin strip is padded, because Qwen refuses it."""
    picture = Image.open(io.BytesIO(image))  # which reads only the header
    if min(picture.size) >= (least := math.ceil(max(picture.size) / _THINNEST)):
        return image
    padded = picture.crop((0, 0, max(picture.width, least), max(picture.height, least)))
    padded.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
