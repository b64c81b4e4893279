"""SmolVLM's SigLIP tower and its connector: from a picture to the vectors that the decoder reads."""

import math
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import interpolate

from digvideo_server.models.local.weights import Checkpoint

_HEADS_AT_ONCE = 2  # so that their scores stay in the processor's cache


class VisionTower:
    def __init__(self, weights: Checkpoint, config: dict[str, Any]) -> None:
        vision, name = config["vision_config"], "model.vision_model"
        self._patch, self._merged = vision["patch_size"], config["scale_factor"]
        self._embed = weights.linear(f"{name}.embeddings.patch_embedding", bias=True)
        self._across = vision["image_size"] // self._patch
        positions = weights.tensor(f"{name}.embeddings.position_embedding.weight")
        self._positions = cache(lambda across: _resized(positions, across, "bicubic").flatten(0, 1))
        self._blocks = [
            _Block(weights, f"{name}.encoder.layers.{n}", vision) for n in range(vision["num_hidden_layers"])
        ]
        self._norm = weights.layer_norm(f"{name}.post_layernorm", vision["layer_norm_eps"])
        self._connect = weights.linear("model.connector.modality_projection.proj")
        self.vector_count: int = (self._across // self._merged) ** 2

    def __call__(self, image: Image.Image, scale: float) -> torch.Tensor:
        """A smaller scale gives fewer patches, but as many vectors: the decoder misreads fewer."""
        positions = self._positions(across := round(self._across * scale))
        square = np.array(image.resize((across * self._patch,) * 2, Image.Resampling.LANCZOS))
        pixels = (torch.from_numpy(square) / 127.5 - 1).to(positions.dtype)
        patches = _tiles(pixels, self._patch).permute(0, 3, 1, 2).flatten(1)
        states = self._embed(patches) + positions
        for block in self._blocks:
            states = block(states)
        grid = _resized(self._norm(states), self._across, "bilinear")
        return self._connect(_tiles(grid, self._merged).flatten(1))


class _Block:
    def __init__(self, weights: Checkpoint, name: str, config: dict[str, Any]) -> None:
        self._heads = config["num_attention_heads"]
        self._norms = [weights.layer_norm(f"{name}.layer_norm{n}", config["layer_norm_eps"]) for n in (1, 2)]
        # Integers move an answer's logits by 0.05 here, but by 0.3 in the decoder, which changes choices.
        linear = partial(weights.linear, bias=True, rough=True)
        self._qkv = linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        self._out = linear(f"{name}.self_attn.out_proj")
        self._up = linear(f"{name}.mlp.fc1", gelu=True)
        self._down = linear(f"{name}.mlp.fc2")

    def __call__(self, states: torch.Tensor) -> torch.Tensor:
        qkv = self._qkv(self._norms[0](states)).view(len(states), 3, self._heads, -1)
        qkv = qkv.permute(1, 2, 0, 3).contiguous()
        qkv[0] *= qkv.shape[-1] ** -0.5
        # Plain products, because PyTorch's fused attention takes twice as long in bfloat16.
        heads = [(q @ k.mT).softmax(-1) @ v for q, k, v in torch.split(qkv, _HEADS_AT_ONCE, dim=1)]
        states = states + self._out(torch.cat(heads).transpose(0, 1).flatten(1))
        return states + self._down(self._up(self._norms[1](states)))


def _tiles(grid: torch.Tensor, side: int) -> torch.Tensor:
    """[row, column, channel] as [tile, row, column, channel]."""
    count = len(grid) // side
    tiles = grid[: count * side, : count * side].reshape(count, side, count, side, -1)
    return tiles.transpose(1, 2).flatten(0, 1)


def _resized(patches: torch.Tensor, across: int, mode: str) -> torch.Tensor:
    """A square's [patch, channel] as [row, column, channel], with so many rows and columns."""
    grid = torch.unflatten(patches, 0, (math.isqrt(len(patches)), -1))
    if len(grid) == across:
        return grid
    resized = interpolate(grid.permute(2, 0, 1)[None].float(), across, mode=mode)
    return resized[0].permute(1, 2, 0).to(patches.dtype)
