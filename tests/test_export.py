import numpy as np
import onnx
import pytest

from digvideo import DigvideoError
from digvideo.launch import Launch
from digvideo_build.check import check_vectors
from digvideo_build.exports import ensure_exported
from digvideo_server.config import DINOV2_BASE, Weights
from digvideo_server.launcher.profiles import local_config


def test_an_export_that_loses_a_boundary_is_refused_although_its_vectors_are_close():
    def cut(angle):
        return np.array([[np.cos(a), np.sin(a)] for a in (0, 0, angle, angle)])

    weights = Weights(kind="dinov2", repo="dinov2", precision="int8")
    check_vectors(weights, cut(0.55), cut(0.6))
    with pytest.raises(DigvideoError, match="other scene boundaries"):
        check_vectors(weights, cut(0.3), cut(0.6))
    with pytest.raises(DigvideoError, match="departs"):
        check_vectors(weights, cut(np.nan), cut(0.6))


def test_the_fp16_graph_for_tensorrt_matches_fp32_and_keeps_its_large_values_in_fp32():
    weights, cache_dir = (
        DINOV2_BASE.model_copy(update={"precision": "fp16"}),
        local_config(Launch()).cache_dir,
    )
    ensure_exported(cache_dir, [weights])  # which runs it, and refuses it if it departs
    graph = onnx.load(weights.export_dir(cache_dir) / "model.onnx").graph
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}

    def weight_types(operator):
        return {types[name] for n in graph.node if n.op_type == operator for name in n.input if name in types}

    assert weight_types("MatMul") == {onnx.TensorProto.FLOAT16}
    assert weight_types("LayerNormalization") == {onnx.TensorProto.FLOAT}
    computed = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    assert {computed[n.input[0]] for n in graph.node if n.op_type == "Softmax"} == {onnx.TensorProto.FLOAT}
    assert [node.op_type for node in graph.node if "pixels" in node.input] == ["Cast"]
    pixels = graph.input[0].type.tensor_type
    assert (pixels.elem_type, pixels.shape.dim[0].dim_param) == (onnx.TensorProto.UINT8, "batch")
