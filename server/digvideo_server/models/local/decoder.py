"""SmolVLM's Llama decoder, run on many sequences at once: their tokens lie end to end, with no padding."""

from typing import Any, NamedTuple

import torch
from torch.nn.functional import silu

from digvideo_server.models.local.weights import Checkpoint

_KEY_BLOCK = 64


class Span(NamedTuple):
    """The positions of one sequence that a step runs."""

    kv: torch.Tensor  # [layer, key or value, head, position, channel]
    start: int
    end: int


class Decoder:
    def __init__(self, weights: Checkpoint, config: dict[str, Any]) -> None:
        self._config, self._dtype, name = config, weights.dtype, "model.text_model"
        self.words = weights.stored(f"{name}.embed_tokens.weight")
        self.head, self.logits = weights.stored("lm_head.weight"), weights.linear("lm_head")
        self._blocks = [
            _Block(weights, f"{name}.layers.{n}", config) for n in range(config["num_hidden_layers"])
        ]
        self._norm = weights.rms_norm(f"{name}.norm", config["rms_norm_eps"])
        shares = torch.arange(0, config["head_dim"], 2) / config["head_dim"]
        self._frequencies = config["rope_parameters"]["rope_theta"] ** -shares

    def empty_kv(self, length: int) -> torch.Tensor:
        config = self._config
        return torch.zeros(
            (len(self._blocks), 2, config["num_key_value_heads"], _padded(length), config["head_dim"]),
            dtype=self._dtype,
        )

    def __call__(self, states: torch.Tensor, spans: list[Span]) -> torch.Tensor:
        """The state of each span's last token."""
        states, positions = states.to(self._dtype), [torch.arange(span.start, span.end) for span in spans]
        masks = [
            torch.where(torch.arange(_padded(span.end)) > ours[:, None], -torch.inf, 0).to(states.dtype)
            for span, ours in zip(spans, positions, strict=True)
        ]
        angles = torch.outer(torch.cat(positions), self._frequencies)[:, None]
        turn = angles.cos().to(states.dtype), angles.sin().to(states.dtype)
        for layer, block in enumerate(self._blocks):
            attended = block.attend(states, turn, [span._replace(kv=span.kv[layer]) for span in spans], masks)
            if block is self._blocks[-1]:  # of the other tokens, only the keys and values were needed
                lasts = torch.tensor(list(map(len, positions))).cumsum(0) - 1
                states, attended = states[lasts], attended[lasts]
            states = block.finish(states, attended)
        return self._norm(states)


class _Block:
    def __init__(self, weights: Checkpoint, name: str, config: dict[str, Any]) -> None:
        self._heads = [config["num_attention_heads"], *[config["num_key_value_heads"]] * 2]
        self._norms = [
            weights.rms_norm(f"{name}.{place}_layernorm", config["rms_norm_eps"])
            for place in ("input", "post_attention")
        ]
        self._qkv = weights.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        self._out = weights.linear(f"{name}.self_attn.o_proj")
        self._up = weights.linear(f"{name}.mlp.gate_proj", f"{name}.mlp.up_proj")
        self._down = weights.linear(f"{name}.mlp.down_proj")

    def attend(
        self,
        states: torch.Tensor,
        turn: tuple[torch.Tensor, torch.Tensor],
        spans: list[Span],
        masks: list[torch.Tensor],
    ) -> torch.Tensor:
        qkv = self._qkv(self._norms[0](states)).view(len(states), sum(self._heads), -1)
        query, key, value = torch.split(qkv, self._heads, dim=1)
        lengths = [span.end - span.start for span in spans]
        queries = torch.split(_rotated(query * query.shape[2] ** -0.5, *turn).transpose(0, 1), lengths, dim=1)
        news = torch.split(torch.stack([_rotated(key, *turn), value]).transpose(1, 2), lengths, dim=2)
        outputs = []
        for (kv, start, end), mask, query, new in zip(spans, masks, queries, news, strict=True):
            kv[:, :, start:end] = new
            keys, values = kv[:, :, : mask.shape[1]]
            scores = query.reshape(len(keys), -1, keys.shape[2]) @ keys.mT  # a group of heads shares its keys
            shares = scores.view(-1, *mask.shape).add_(mask).softmax(-1).view_as(scores)
            outputs.append((shares @ values).view(query.shape))
        return torch.cat(outputs, dim=1).transpose(0, 1).flatten(1)

    def finish(self, states: torch.Tensor, attended: torch.Tensor) -> torch.Tensor:
        states = states + self._out(attended)
        gate, up = self._up(self._norms[1](states)).chunk(2, dim=1)
        return states + self._down(silu(gate) * up)


def _padded(length: int) -> int:
    """oneDNN compiles a kernel for each shape that it meets, so there should be few."""
    return -(-length // _KEY_BLOCK) * _KEY_BLOCK


def _rotated(heads: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    first, second = heads.chunk(2, dim=-1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1)
