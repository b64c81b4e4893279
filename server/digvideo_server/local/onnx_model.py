"""An ONNX encoder as a Triton Python model. Triton's PyPI build has no ONNX Runtime backend."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import onnxruntime

from digvideo_build.exports import ensure_exported
from digvideo_server.arrays import Floats, Tensors
from digvideo_server.config import CORES, ON_FIRST_USE
from digvideo_server.triton import load_config, response_of, tensors_of


class OnnxModel:
    def initialize(self, args: dict[str, str]) -> None:
        self._config, self._name = load_config(args), args["model_name"]
        self._threads = ThreadPoolExecutor(CORES)
        self._session = cache(self._load)
        if self._name not in ON_FIRST_USE:
            self._session()

    def execute(self, requests: list[Any]) -> list[Any]:
        # A batch is spread over the cores one row each. On a CPU that is as fast as one big product,
        # and int8 scales, which span all that is run together, cannot depend on a row's batch-mates.
        session = self._session()

        def embed(row: Tensors) -> Floats:
            vector: Floats = session.run(None, row)[0]
            return vector

        pending = [self._threads.map(embed, _rows(tensors_of(request))) for request in requests]
        return [response_of({"vector": np.concatenate(list(vectors))}) for vectors in pending]

    def _load(self) -> onnxruntime.InferenceSession:
        ensure_exported(self._config.cache_dir, [self._config.profile.weights[self._name]])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self._config.export_dir(self._name) / "model.onnx", options)


def _rows(inputs: Tensors) -> list[Tensors]:
    ((name, batch),) = inputs.items()
    return [{name: row[None]} for row in batch]
