"""A checkpoint's tensors, in the precision and the layout that this processor runs best."""

import platform
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch.nn import functional

from digvideo_server.models.local.int8 import Int8Linear

Layer = Callable[[torch.Tensor], torch.Tensor]


class Checkpoint:
    def __init__(self, file: Path) -> None:
        self._file: Any = safe_open(file, "pt")
        # Without these instructions bfloat16 is emulated, and slower than float32.
        has_bf16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
        self.dtype = torch.bfloat16 if has_bf16 else torch.float32

    def stored(self, *names: str) -> torch.Tensor:
        """These, one below the other. It is a copy, so the file's pages can go once all is loaded."""
        return torch.cat([self._file.get_tensor(name) for name in names])

    def tensor(self, *names: str) -> torch.Tensor:
        return self.stored(*names).to(self.dtype)

    def linear(self, *names: str, bias: bool = False, gelu: bool = False, rough: bool = False) -> Layer:
        """Layers that share their input run as one. A `rough` one may be in integers, which is quicker."""
        weight = self.tensor(*(f"{name}.weight" for name in names)).flatten(1)
        biases = self.tensor(*(f"{name}.bias" for name in names)) if bias else None
        if platform.machine() != "x86_64":
            return partial(_finished, partial(functional.linear, weight=weight), biases, gelu)
        if self.dtype == torch.float32:
            return partial(_finished, Int8Linear(weight) if rough else _kept_in_halves(weight), biases, gelu)
        # oneDNN would otherwise lay the weight out anew in every call, which takes a third of the time.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 1024)
        then: Any = ("gelu", [], "tanh") if gelu else ("none", [], "")

        def layer(states: torch.Tensor) -> torch.Tensor:
            # A lone row would get a kernel that rounds otherwise, and so a result that depends on the batch.
            rows = states.repeat(2, 1) if len(states) == 1 else states
            outputs: torch.Tensor = torch.ops.mkldnn._linear_pointwise(rows, packed, biases, *then)
            return outputs[: len(states)]

        return layer

    def layer_norm(self, name: str, epsilon: float) -> Layer:
        weight, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        return partial(
            functional.layer_norm, normalized_shape=weight.shape, weight=weight, bias=bias, eps=epsilon
        )

    def rms_norm(self, name: str, epsilon: float) -> Layer:
        weight = self.tensor(f"{name}.weight")
        return partial(functional.rms_norm, normalized_shape=list(weight.shape), weight=weight, eps=epsilon)


def _kept_in_halves(weight: torch.Tensor) -> Layer:
    """Products in float32, of a weight that takes half the memory and so half the time to read."""
    packed = torch.ops.quantized.linear_prepack_fp16(weight, None)
    return lambda states: torch.ops.quantized.linear_dynamic_fp16(states, packed)


def _finished(product: Layer, biases: torch.Tensor | None, gelu: bool, states: torch.Tensor) -> torch.Tensor:
    outputs = product(states) if biases is None else product(states).add_(biases)
    return functional.gelu(outputs, approximate="tanh") if gelu else outputs
