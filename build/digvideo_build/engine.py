"""Build DINOv2's TensorRT engine on this GPU, and refuse it if it departs from the fp32 model."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorrt_bindings as trt
import torch
from filelock import FileLock

from digvideo.wire.errors import DigvideoError
from digvideo_build.check import check_vectors
from digvideo_server.core.arrays import Floats, Pixels
from digvideo_server.core.files import read_arrays, write_whole
from digvideo_server.models.weights import GPU_BATCH, Weights


def build_engine(path: Path) -> None:
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return
        print(f"Building {path.name}; this happens once", file=sys.stderr)
        logger = trt.Logger(trt.Logger.WARNING)
        plan = _compile(path.with_name("model.onnx"), logger)
        probe = read_arrays(path.with_name("probe.npz"))
        weights = Weights.model_validate_json(path.with_name("weights.json").read_bytes())
        try:
            check_vectors(weights, _run(plan, probe["inputs"], probe["fp32"].shape, logger), probe["fp32"])
        except DigvideoError as error:
            raise DigvideoError(f'under TensorRT, {error}; set encoder_runtime = "onnxruntime"') from error
        write_whole(path, plan)


def _compile(onnx_path: Path, logger: Any) -> bytes:
    builder = trt.Builder(logger)
    network = builder.create_network()  # TensorRT 11 keeps to the graph's types, so only its FP16 is FP16
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(onnx_path)):
        raise DigvideoError(f"TensorRT cannot read {onnx_path}: {parser.get_error(0).desc()}")
    picture = tuple(network.get_input(0).shape)[1:]
    profile = builder.create_optimization_profile()
    profile.set_shape("pixels", (1, *picture), (GPU_BATCH // 2, *picture), (GPU_BATCH, *picture))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    if (plan := builder.build_serialized_network(network, config)) is None:
        raise DigvideoError("TensorRT could not build the engine; its log is above")
    return bytes(plan)


def _run(plan: bytes, pixels: Pixels, shape: tuple[int, ...], logger: Any) -> Floats:
    runtime = trt.Runtime(logger)
    engine = runtime.deserialize_cuda_engine(plan)
    context = engine.create_execution_context()
    inputs, vectors = torch.from_numpy(pixels).cuda(), torch.full(shape, np.nan, device="cuda")
    context.set_input_shape("pixels", pixels.shape)
    context.set_tensor_address("pixels", inputs.data_ptr())
    context.set_tensor_address("vector", vectors.data_ptr())
    context.execute_async_v3(torch.cuda.current_stream().cuda_stream)  # a failure leaves the NaNs
    return vectors.cpu().numpy()
