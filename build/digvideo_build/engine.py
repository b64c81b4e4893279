"""Build an encoder's TensorRT engine on this GPU, and refuse it if it departs from the fp32 model."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tensorrt_bindings as trt
import torch
from filelock import FileLock

from digvideo.wire.errors import DigvideoError
from digvideo_build.check import check_vectors
from digvideo_server.core.arrays import Floats, Indices, Pixels
from digvideo_server.core.files import read_arrays, write_whole
from digvideo_server.models.pieces import LONGEST_ROW
from digvideo_server.models.weights import GPU_BATCH, MULTILINGUAL, Weights

_WORKSPACE_BYTES = 512 << 20  # by default, all of the card


def build_engine(path: Path) -> None:
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return
        print(f"Building {path.name}; this happens once", file=sys.stderr)
        logger = trt.Logger(trt.Logger.WARNING)
        probe = read_arrays(path.with_name("probe.npz"))
        weights = Weights.model_validate_json(path.with_name("weights.json").read_bytes())
        row = probe["inputs"].shape[1:]
        rows = [(2,), row, (LONGEST_ROW,)] if weights.kind in MULTILINGUAL else [row] * 3
        plan = _compile(path.with_name("model.onnx"), rows, logger)
        try:
            check_vectors(weights, _run(plan, probe["inputs"], probe["fp32"].shape, logger), probe["fp32"])
        except DigvideoError as error:
            raise DigvideoError(f'under TensorRT, {error}; set encoder_runtime = "onnxruntime"') from error
        write_whole(path, plan)


def _compile(onnx_path: Path, rows: list[tuple[int, ...]], logger: Any) -> bytes:
    """`rows` has the shapes of the least input, a usual one and the largest."""
    model = onnx.load(onnx_path)
    for node in model.graph.node:
        if node.op_type == "Attention":  # or the build fails on a shape for which there is no fused kernel
            node.attribute.append(onnx.helper.make_attribute("TRT_decomposable", 1))
    builder = trt.Builder(logger)
    network = builder.create_network()  # TensorRT 11 keeps to the graph's types
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(model.SerializeToString()):
        raise DigvideoError(f"TensorRT cannot read {onnx_path}: {parser.get_error(0).desc()}")
    profile, batches = builder.create_optimization_profile(), (1, GPU_BATCH // 2, GPU_BATCH)
    profile.set_shape(network.get_input(0).name, *((n, *row) for n, row in zip(batches, rows, strict=True)))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    if (plan := builder.build_serialized_network(network, config)) is None:
        raise DigvideoError("TensorRT could not build the engine; its log is above")
    return bytes(plan)


def _run(plan: bytes, probe: Pixels | Indices, shape: tuple[int, ...], logger: Any) -> Floats:
    runtime = trt.Runtime(logger)
    engine = runtime.deserialize_cuda_engine(plan)
    context = engine.create_execution_context()
    inputs, vectors = torch.from_numpy(probe).cuda(), torch.full(shape, np.nan, device="cuda")
    context.set_input_shape(name := engine.get_tensor_name(0), probe.shape)
    context.set_tensor_address(name, inputs.data_ptr())
    context.set_tensor_address("vector", vectors.data_ptr())
    context.execute_async_v3(torch.cuda.current_stream().cuda_stream)  # a failure leaves the NaNs
    return vectors.cpu().numpy()
