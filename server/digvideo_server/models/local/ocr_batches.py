"""RapidOCR's two networks for a GPU, where the screens of all videos share their batches."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx.helper import make_node, make_tensor_value_info
from onnxruntime import InferenceSession

from digvideo.wire.errors import ServerError
from digvideo_server.core.arrays import Floats
from digvideo_server.core.batcher import Batcher
from digvideo_server.models.local.ocr import Ocr
from digvideo_server.models.weights import OCR_ARENA_BYTES

_SCREEN_PIXELS, _LINE_PIXELS = 1280 * 1280, 48 * 8192  # in a batch, which must fit the arena
_WIDTH_STEP = 160  # a line's padding must not depend on its batch, or its text would


class Provider(NamedTuple):
    name: str
    options: Mapping[str, object]


def cuda(gpu: int) -> Provider:
    """The defaults would try every algorithm for each new size of picture, with any amount of memory."""
    search = {"cudnn_conv_algo_search": "HEURISTIC", "cudnn_conv_use_max_workspace": "0"}
    return Provider("CUDAExecutionProvider", {"device_id": gpu, "gpu_mem_limit": OCR_ARENA_BYTES} | search)


class BatchedOcr(Ocr):
    def __init__(self, provider: Provider) -> None:
        super().__init__()
        for step, network in (self._detect, Detector), (self._engine._load_rec_model(), Recognizer):
            step.session = network(step.session.session._model_path, provider)


class _Network:
    def __init__(self, model: onnx.ModelProto, provider: Provider, most_pixels: int) -> None:
        self._session = InferenceSession(model.SerializeToString(), providers=[provider])
        if self._session.get_providers()[0] != provider.name:
            raise ServerError(f"ONNX Runtime has no working {provider.name} to read on-screen text with")
        self._session.disable_fallback()
        self._batcher = Batcher(self._run, lambda shape: max(most_pixels // math.prod(shape[1:]), 1))

    def outputs(self, pictures: Floats) -> tuple[Any, ...]:
        return tuple(map(np.array, zip(*self._batcher(pictures.shape[1:], list(pictures)), strict=True)))

    def _run(self, shape: tuple[int, ...], pictures: list[Floats]) -> list[tuple[Any, ...]]:
        outputs = self._session.run(None, {self._session.get_inputs()[0].name: np.array(pictures)})
        return list(zip(*outputs, strict=True))


class Detector(_Network):
    def __init__(self, path: str, provider: Provider) -> None:
        super().__init__(onnx.load(path), provider, _SCREEN_PIXELS)

    def __call__(self, screens: Floats) -> Any:
        return self.outputs(screens)[0]


class Recognizer(_Network):
    def __init__(self, path: str, provider: Provider) -> None:
        super().__init__(_with_argmax(onnx.load(path)), provider, _LINE_PIXELS)

    def infer_argmax(self, lines: Floats) -> tuple[Any, ...]:
        return self.outputs(np.pad(lines, [(0, 0)] * 3 + [(0, -lines.shape[3] % _WIDTH_STEP)]))


def _with_argmax(model: onnx.ModelProto) -> onnx.ModelProto:
    """Or 18,000 chances would come off the card for each letter."""
    chances = model.graph.output.pop().name
    model.graph.node.append(make_node("ArgMax", [chances], ["letters"], axis=2, keepdims=0))
    model.graph.node.append(make_node("ReduceMax", [chances], ["best"], axes=[2], keepdims=0))
    for name, kind in ("letters", onnx.TensorProto.INT64), ("best", onnx.TensorProto.FLOAT):
        model.graph.output.append(make_tensor_value_info(name, kind, None))
    return model
