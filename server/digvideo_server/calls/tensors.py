"""The shape of a call to another Triton model, and text as tensors."""

from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digvideo_server.arrays import Tensors

Infer = Callable[[str, Tensors, list[str]], Awaitable[Tensors]]  # model, inputs, names of outputs


def strings(*values: str | bytes) -> NDArray[np.object_]:
    return np.array([value.encode() if isinstance(value, str) else value for value in values], object)


def text(tensor: NDArray[Any]) -> str:
    return str(tensor.item(), "utf-8", errors="replace")
