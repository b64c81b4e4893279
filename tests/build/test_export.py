import numpy as np
import onnx
import pytest
import torch
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from torch.nn.functional import layer_norm, scaled_dot_product_attention
from transformers import CLIPConfig, CLIPModel

from digvideo import DigvideoError
from digvideo.wire.paths import cache_dir
from digvideo_build.check import check_vectors
from digvideo_server.deploy.local import local_profile
from digvideo_server.deploy.settings_file import SettingsFile
from digvideo_server.models.exports import ensure_exported
from digvideo_server.models.weights import DINOV2_BASE


def test_an_export_that_loses_a_boundary_is_refused_although_its_vectors_are_close():
    def cut(angle):
        return np.array([[np.cos(a), np.sin(a)] for a in (0, 0, angle, angle)])

    weights = DINOV2_BASE.model_copy(update={"precision": "int8"})
    check_vectors(weights, cut(0.55), cut(0.6))
    with pytest.raises(DigvideoError, match="other scene boundaries"):
        check_vectors(weights, cut(0.3), cut(0.6))
    with pytest.raises(DigvideoError, match="departs"):
        check_vectors(weights, cut(np.nan), cut(0.6))


class Attention(OpRun):
    """As a GPU runs it, in fp32 within. ONNX's reference would add up in bfloat16."""

    def _run(self, query, key, value, mask=None, scale=None, **_):
        root = query.dtype.type((scale or query.shape[-1] ** -0.5) ** 0.5)  # TensorRT scales both by it
        tensors = (torch.tensor(array.astype(np.float32)) for array in (query * root, key * root, value))
        mask = None if mask is None else torch.tensor(mask)
        return (scaled_dot_product_attention(*tensors, mask, scale=1).numpy().astype(value.dtype),)


class LayerNormalization(OpRun):
    def _run(self, states, weight, bias, epsilon=None, **_):
        wide, *affine = (torch.tensor(array.astype(np.float32)) for array in (states, weight, bias))
        return (layer_norm(wide, weight.shape, *affine, float(epsilon)).numpy().astype(states.dtype),)


def test_the_graph_for_tensorrt_is_in_bfloat16_with_whole_attention_and_passes_the_engines_check():
    weights = DINOV2_BASE.model_copy(update={"precision": "bf16"})
    ensure_exported(cache_dir(), [weights])
    folder = weights.export_dir(cache_dir())
    graph = (model := onnx.load(folder / "model.onnx")).graph
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    assert {types[n.input[1]] for n in graph.node if n.op_type == "MatMul"} == {onnx.TensorProto.BFLOAT16}
    assert sum(node.op_type == "Attention" for node in graph.node) == 12
    assert [node.op_type for node in graph.node if "pixels" in node.input] == ["Cast"]
    pixels = graph.input[0].type.tensor_type
    assert (pixels.elem_type, pixels.shape.dim[0].dim_param) == (onnx.TensorProto.UINT8, "batch")
    probe, evaluator = (
        np.load(folder / "probe.npz"),
        ReferenceEvaluator(model, new_ops=[Attention, LayerNormalization]),
    )
    check_vectors(weights, *evaluator.run(None, {"pixels": probe["inputs"][1:3]}), probe["fp32"][1:3])


def test_a_clip_model_is_exported_as_the_image_text_model(tmp_path):
    """A tiny one with random weights. The export runs both towers, and refuses what departs from them."""
    size = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = size | {"vocab_size": 3, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
    config = CLIPConfig(text_config=text, vision_config=size | {"image_size": 64}, projection_dim=16)
    CLIPModel(config).save_pretrained(tmp_path / "clip")
    Tokenizer(WordLevel({"a": 0, "<|endoftext|>": 1, "?": 2}, "?")).save(
        str(tmp_path / "clip/tokenizer.json")
    )
    (tmp_path / "clip/preprocessor_config.json").write_text('{"image_mean": [0.4], "image_std": [0.3]}')
    weights = local_profile(SettingsFile(image_text_model=str(tmp_path / "clip"))).weights
    ensure_exported(tmp_path, towers := [weights["siglip_image"], weights["siglip_text"]])
    assert [(tower.export_dir(tmp_path) / "width").read_text() for tower in towers] == ["16", "16"]
