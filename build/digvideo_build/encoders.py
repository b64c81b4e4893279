"""Export an encoder to ONNX, and refuse the result if it departs from the fp32 model."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Tokenizer

from digvideo.errors import DigvideoError
from digvideo_build import graphs, photos
from digvideo_server.arrays import Floats
from digvideo_server.calls.classifier import examples
from digvideo_server.config import Weights
from digvideo_server.method.scenes import find_boundaries

_GRAPHS = {
    "dinov2": graphs.Dinov2,
    "siglip_image": graphs.SiglipImage,
    "siglip_text": graphs.SiglipText,
    "sentence": graphs.Sentence,
}
_SIGLIP_TOKENS, _SENTENCE_TOKENS = 64, 256
_LEAST_COSINE = {False: 0.999, True: 0.93}  # to the fp32 model, by whether the export is int8


def export_encoder(weights: Weights, source: Path, target: Path) -> None:
    module, path = _GRAPHS[weights.kind](source).eval(), target / "model.onnx"
    if weights.kind in ("dinov2", "siglip_image"):
        name, probe = "pixels", photos.probe_samples()
    else:
        tokenizer = _save_tokenizer(weights, source, target)
        name, probe = "token_ids", np.array([e.ids for e in tokenizer.encode_batch(examples("global")[:8])])
    axes = {0: "batch", 1: "tokens"} if weights.kind == "sentence" else {0: "batch"}
    torch.onnx.export(
        module,
        (torch.from_numpy(probe[:2]),),
        path,
        input_names=[name],
        output_names=["vector"],
        dynamic_shapes=[axes],
        external_data=False,
        verbose=False,
    )
    if weights.int8:
        _quantize(path)
    session = onnxruntime.InferenceSession(path)
    with torch.inference_mode():
        reference = module(torch.from_numpy(probe)).numpy()
    check_export(
        weights, np.concatenate([session.run(None, {name: row[None]})[0] for row in probe]), reference
    )


def check_export(weights: Weights, exported: Floats, reference: Floats) -> None:
    cosine = np.einsum("ij,ij->i", exported, reference).min()
    if not cosine >= _LEAST_COSINE[weights.int8]:  # NaN fails too
        raise DigvideoError(f"the export of {weights.repo} departs from its fp32 model (cosine {cosine:.3f})")
    # Close vectors do not prove it: quantization can shrink the distances between them.
    found, expected = (find_boundaries(vectors, prominence=0.1) for vectors in (exported, reference))
    if weights.kind == "dinov2" and not np.array_equal(found, expected):
        raise DigvideoError(f"the export of {weights.repo} finds other scene boundaries than its fp32 model")


def _quantize(path: Path) -> None:
    model = onnx.load(path)
    del model.graph.value_info[:]  # the exporter's shape notes clash with the quantizer's own inference
    # Seven-bit weights: on CPUs without VNNI, eight-bit products overflow their 16-bit sums.
    quantize_dynamic(model, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)


def _save_tokenizer(weights: Weights, source: Path, target: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    if weights.kind == "siglip_text":  # it was trained on full-length rows, and pools the last place
        tokenizer.enable_truncation(_SIGLIP_TOKENS)
        tokenizer.enable_padding(
            length=_SIGLIP_TOKENS, pad_id=tokenizer.token_to_id("</s>"), pad_token="</s>"
        )
    else:
        tokenizer.enable_truncation(_SENTENCE_TOKENS)
        tokenizer.enable_padding()
    tokenizer.save(str(target / "tokenizer.json"))
    return tokenizer
