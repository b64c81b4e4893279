"""Vectors at a byte a number."""

from typing import NamedTuple, Self

import numpy as np

from digvideo_server.core.arrays import Floats


class Coded(NamedTuple):
    steps: bytes  # one for each dimension, because a few of an encoder's are ten times as large as the rest
    codes: bytes

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        steps = (np.abs(vectors).max(axis=0).clip(1e-9) / 127).astype("<f4")
        return cls(steps.tobytes(), np.round(vectors / steps).astype(np.int8).tobytes())

    def vector(self, number: int) -> Floats:
        steps = np.frombuffer(self.steps, "<f4")
        return np.asarray(steps * np.frombuffer(self.codes, np.int8, len(steps), number * len(steps)))

    def products(self, vector: Floats) -> Floats:
        rows = np.frombuffer(self.codes, np.int8).reshape(-1, len(vector)).astype(np.float32)
        return np.asarray(rows @ (np.frombuffer(self.steps, "<f4") * vector.astype(np.float32)))
