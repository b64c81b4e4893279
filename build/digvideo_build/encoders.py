"""Export an encoder to ONNX, and refuse the result if it departs from the fp32 model."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoTokenizer

from digvideo.wire.errors import DigvideoError
from digvideo_build import graphs
from digvideo_build.check import check_vectors
from digvideo_server.core.arrays import Indices, Pixels
from digvideo_server.core.files import write_arrays
from digvideo_server.diagnostics import photos
from digvideo_server.models.example_questions import examples
from digvideo_server.models.pieces import PIECES_FILE, Pieces, Text
from digvideo_server.models.weights import Weights

_GRAPHS = {
    "siglip_image": graphs.ImageTower,
    "siglip_text": graphs.TextTower,
    "sentence": graphs.Sentence,
    "ranker": graphs.Ranker,
}
_OUTLIER_RATIO = 200  # of the largest value to the mean one; dinov2-base has two such layers


def export_encoder(weights: Weights, source: Path, target: Path) -> None:
    graph = graphs.Dinov2(source, weights.side) if weights.kind == "dinov2" else _GRAPHS[weights.kind](source)
    module, path = graph.eval(), target / "model.onnx"
    probe: Pixels | Indices
    if weights.kind in ("dinov2", "siglip_image"):
        name, probe = "pixels", photos.probe_samples()
    else:
        texts = examples("global")[:8]
        rows = list(zip(texts, sorted(texts), strict=True)) if weights.kind == "ranker" else texts
        save = _save_tokenizer if weights.kind == "siglip_text" else _save_pieces
        name, probe = "token_ids", save(weights, source, target, rows)
    with torch.no_grad():
        reference = module(torch.from_numpy(probe)).numpy()
    if for_tensorrt := weights.precision == "bf16":
        graphs.to_bfloat16(module)
    torch.onnx.export(
        module,
        (torch.from_numpy(probe[:2]),),
        path,
        input_names=[name],
        output_names=["vector"],
        dynamic_shapes=[{0: "batch", 1: "tokens"} if name == "token_ids" else {0: "batch"}],
        opset_version=23 if for_tensorrt else 20,  # the first with Attention
        external_data=False,
        verbose=False,
    )
    if weights.precision == "int8":
        keep_fp32 = _with_outliers(path, probe[::5]) if weights.kind == "dinov2" else []
        # A vocabulary of many languages is most of its model.
        _quantize(path, ["MatMul", "Gather"] if name == "token_ids" else ["MatMul"], keep_fp32)
    if for_tensorrt and name == "pixels":
        _cast_pixels_first(path)
    (target / "width").write_text(str(reference.shape[1]))
    write_arrays(target / "probe.npz", inputs=probe, fp32=reference)
    if for_tensorrt:  # ONNX Runtime has no bfloat16 on a CPU; the engine is checked against the probe
        return
    session = onnxruntime.InferenceSession(path)
    check_vectors(weights, np.concatenate([session.run(None, {name: r[None]})[0] for r in probe]), reference)


def _cast_pixels_first(path: Path) -> None:
    """TensorRT lets only a cast read a uint8 input, and the exporter also takes the batch size from it."""
    model = onnx.load(path)
    nodes = list(model.graph.node)
    cast = next(node for node in nodes if node.op_type == "Cast" and "pixels" in node.input)
    nodes.remove(cast)
    for node in nodes:
        node.input[:] = [cast.output[0] if name == "pixels" else name for name in node.input]
    del model.graph.node[:]
    model.graph.node.extend([cast, *nodes])
    onnx.save(model, path)


def _with_outliers(path: Path, pixels: Pixels | Indices) -> list[str]:
    """The products whose input has a few huge values, beside which int8 would round all others to zero."""
    model = onnx.load(path)
    weights = {tensor.name for tensor in model.graph.initializer}
    products = [node for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in weights]
    inputs = list({node.input[0] for node in products})
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inputs)
    values = onnxruntime.InferenceSession(model.SerializeToString()).run(inputs, {"pixels": pixels})
    peaks = {
        name: np.abs(value).max() / np.abs(value).mean() for name, value in zip(inputs, values, strict=True)
    }
    return [node.name for node in products if peaks[node.input[0]] > _OUTLIER_RATIO]


def _quantize(path: Path, operators: list[str], keep_fp32: list[str]) -> None:
    model = onnx.load(path)
    del model.graph.value_info[:]  # the exporter's shape notes clash with the quantizer's own inference
    # Seven-bit weights: on CPUs without VNNI, eight-bit products overflow their 16-bit sums.
    options = {"op_types_to_quantize": operators, "per_channel": True, "reduce_range": True}
    quantize_dynamic(model, path, nodes_to_exclude=keep_fp32, **options)


def _save_tokenizer(weights: Weights, source: Path, target: Path, rows: Sequence[Text]) -> Indices:
    """SigLIP was trained on full-length rows, and pools the last place."""
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    length = AutoConfig.from_pretrained(source).text_config.max_position_embeddings
    pad = "</s>" if tokenizer.token_to_id("</s>") is not None else "<|endoftext|>"
    if (pad_id := tokenizer.token_to_id(pad)) is None:
        raise DigvideoError(f"{weights.repo} has the tokenizer of neither SigLIP nor CLIP")
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=pad_id, pad_token=pad)
    tokenizer.save(str(target / "tokenizer.json"))
    return np.array([encoded.ids for encoded in tokenizer.encode_batch(rows)])


def _save_pieces(weights: Weights, source: Path, target: Path, rows: Sequence[Text]) -> Indices:
    shutil.copyfile(source / PIECES_FILE, target / PIECES_FILE)
    token_ids = Pieces(target).token_ids(rows)
    if token_ids.tolist() != AutoTokenizer.from_pretrained(source)(rows, padding=True).input_ids:
        raise DigvideoError(f"{weights.repo} has other token ids than XLM-R")
    return token_ids
