"""One request inside the engine: its tokens so far, and how it picks the next."""

import hashlib
import struct
from dataclasses import dataclass, field
from typing import Any

import torch
from tokenizers import Tokenizer

from digvideo_server.models.local.sampling import FinishReason, SamplingParams


@dataclass
class Picture:
    file: bytes
    scale: float  # of the model's usual side
    vectors: torch.Tensor = field(init=False)

    def __post_init__(self) -> None:
        self.digest = hashlib.sha256(self.file).digest() + struct.pack("d", self.scale)


Token = int | tuple[Picture, int]  # a text token's id, or one of a picture's vectors


@dataclass(eq=False)
class Sequence:
    tokens: list[Token]
    unseen: list[Picture]  # those whose vectors are still to come
    params: SamplingParams
    tokenizer: Tokenizer
    end_token: int
    kv: torch.Tensor = field(init=False)  # [layer, key or value, head, position, channel], while it runs
    computed: int = 0  # how many positions of `kv` are filled
    cached: int = 0  # how many of them came from the prefix cache
    generated: list[int] = field(default_factory=list)
    logprobs: list[dict[int, dict[str, Any]]] = field(default_factory=list)
    cumulative_logprob: float = 0
    text: str = ""
    finish_reason: FinishReason | None = None

    def __post_init__(self) -> None:
        self.prompt_length = len(self.tokens)
        self.max_length = self.prompt_length + self.params.max_tokens
        choices = self.params.structured_outputs.choice if self.params.structured_outputs else []
        encoded = self.tokenizer.encode_batch(choices, add_special_tokens=False)
        self._choices = [[*choice.ids, self.end_token] for choice in encoded]

    def allowed_tokens(self) -> list[int] | None:
        """None allows them all."""
        if not self._choices:
            return self.params.allowed_token_ids
        done = len(self.generated)
        return sorted({choice[done] for choice in self._choices if choice[:done] == self.generated})

    def advance(self, token_ids: list[int] | range, logits: torch.Tensor) -> None:
        """Take one of these tokens. Logprobs are among them alone, whatever the temperature."""
        logprobs = torch.log_softmax(logits, dim=0)
        pick = self._draw(logprobs) if self.params.temperature else int(logprobs.argmax())
        self.cumulative_logprob += float(logprobs[pick])
        if self.params.logprobs is not None:
            best = logprobs.topk(min(self.params.logprobs, len(logprobs))).indices.tolist()
            self.logprobs.append(
                {token_ids[i]: self._describe(token_ids[i], i, logprobs) for i in [pick, *best]}
            )
        self.tokens.append(token_ids[pick])
        self.generated.append(token_ids[pick])
        self._update_text()

    def _draw(self, logprobs: torch.Tensor) -> int:
        tempered = (logprobs - logprobs.max()).double() / self.params.temperature
        chances, places = tempered.softmax(dim=0).sort(descending=True)
        chances[chances.cumsum(dim=0) - chances >= self.params.top_p] = 0
        return int(places[torch.multinomial(chances, 1)])

    def _describe(self, token: int, place: int, logprobs: torch.Tensor) -> dict[str, Any]:
        rank, text = int((logprobs > logprobs[place]).sum()) + 1, self.tokenizer.decode([token])
        return {"logprob": float(logprobs[place]), "rank": rank, "decoded_token": text}

    def _update_text(self) -> None:
        text = self.tokenizer.decode(self.generated)
        stops = [text.index(stop) for stop in self.params.stop if stop in text]
        if stops or self.generated[-1] == self.end_token:
            self.text, self.finish_reason = text[: min(stops, default=None)], "stop"
        elif len(self.tokens) == self.max_length:
            self.text, self.finish_reason = text, "length"
        else:  # hold back what the next token could change: half a character, or the start of a stop string
            text = text.rstrip("\N{REPLACEMENT CHARACTER}")
            self.text = text[: max(len(text) - max(map(len, self.params.stop), default=1) + 1, 0)]
