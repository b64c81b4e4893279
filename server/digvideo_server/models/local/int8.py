"""A linear layer in integers, for x86 processors without bfloat16."""

import math
from functools import cache

import torch
from scipy.linalg import hadamard

_BLOCK = 64
_MOST_INPUT, _ZERO = 127, 128
_MOST_WEIGHT = 63  # seven bits: without VNNI, eight-bit products overflow their 16-bit sums


class Int8Linear:
    """Each row of the input has a scale of its own, so no result depends on its batch."""

    def __init__(self, weight: torch.Tensor) -> None:
        self._scales = _peaks(weight := _mixed(weight.float()))[:, 0] / _MOST_WEIGHT
        whole = weight.div_(self._scales[:, None]).round_()
        self._offsets = -_ZERO * whole.sum(dim=1) * self._scales
        self._zeros = torch.zeros(len(whole), dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)

    def __call__(self, states: torch.Tensor) -> torch.Tensor:
        scales = _peaks(states := _mixed(states)) / _MOST_INPUT
        whole = states.div_(scales).add_(_ZERO + 0.5).to(torch.uint8)
        weight, as_floats = (self._packed, self._scales, self._zeros, self._offsets), (1.0, 0, torch.float32)
        sums: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 0, *weight, *as_floats, "none", [], ""
        )
        return sums.mul_(scales)


def _mixed(rows: torch.Tensor) -> torch.Tensor:
    """A few channels are so large that the others would round to zero, so each is spread over its block.

    It is a rotation, of the input and the weight alike, which leaves their product as it was.
    """
    block = math.gcd(rows.shape[1], _BLOCK)
    return (rows.reshape(-1, block) @ _rotation(block)).view(rows.shape)


@cache
def _rotation(size: int) -> torch.Tensor:
    return torch.from_numpy(hadamard(size)).float() / math.sqrt(size)


def _peaks(rows: torch.Tensor) -> torch.Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-12)
