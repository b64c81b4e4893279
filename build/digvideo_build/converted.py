"""Convert Whisper and the reader for CTranslate2."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.converters import TransformersConverter
from ctranslate2.converters.transformers import LlamaLoader, register_loader

from digvideo_build.lmm import export_chat
from digvideo_server.models.weights import Weights

_SYSTEM = {"role": "system", "content": "You help people find things in a video."}


def export_speech(weights: Weights, source: Path, target: Path) -> None:
    converter = TransformersConverter(str(source), copy_files=["tokenizer.json", "preprocessor_config.json"])
    converter.convert(str(target), quantization=weights.precision, force=True)


def export_reader(weights: Weights, source: Path, target: Path) -> None:
    TransformersConverter(str(source)).convert(str(target), quantization=weights.precision, force=True)
    export_chat(weights, source, target)
    # Its own system prompt is five times as long, and wants today's date.
    template = target / "chat_template.jinja"
    template.write_text(
        f"{{% set messages = [{_SYSTEM}] + messages %}}{template.read_text('utf-8')}", "utf-8"
    )


class _GraniteLoader(LlamaLoader):  # type: ignore[misc]
    """Granite is Llama with four constants. Its residual stream is kept divided by one of them."""

    architecture_name = "GraniteForCausalLM"

    def get_model_spec(self, model: Any) -> Any:
        spec, config = super().get_model_spec(model), model.config
        spec.decoder.scale_embeddings = np.float32(config.embedding_multiplier / config.residual_multiplier)
        spec.decoder.layer_norm.gamma = model.model.norm.weight / config.logits_scaling
        for layer in spec.decoder.layer:
            layer.self_attention.queries_scale = np.float32(config.attention_multiplier)
        return spec

    def set_config(self, config: Any, model: Any, tokenizer: Any) -> None:
        super().set_config(config, model, tokenizer)
        config.layer_norm_epsilon /= model.config.residual_multiplier**2


register_loader("GraniteConfig")(_GraniteLoader)
