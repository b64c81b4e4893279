"""The local profile's LMM in the files that Ollama and llama.cpp read."""

import json

import gguf
from safetensors.torch import load_file


def convert(export, target, in_halves):
    config, tensors = (
        json.loads((export / "config.json").read_bytes()),
        load_file(export / "model.safetensors"),
    )
    text, vision = config["text_config"], config["vision_config"]

    decoder = gguf.GGUFWriter(target / "decoder.gguf", "llama")
    _describe(decoder, _of_the_decoder(text) | _of_the_tokenizer(export))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, text["num_hidden_layers"])
    for name in [name for name in tensors if "text_model" in name or "lm_head" in name]:
        tensor = tensors.pop(name)
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # it rotates neighbours, and not halves
            tensor = tensor.unflatten(0, (-1, 2, text["head_dim"] // 2)).transpose(1, 2).flatten(0, 2)
        _add(decoder, names, name.replace("text_model.", ""), tensor, in_halves)

    tower = gguf.GGUFWriter(target / "tower.gguf", "clip")
    _describe(tower, _of_the_tower(vision, config))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, vision["num_hidden_layers"])
    for name, tensor in tensors.items():
        _add(tower, names, name, tensor, in_halves)

    for writer in decoder, tower:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def _describe(writer, facts):
    for name, value in facts.items():
        getattr(writer, f"add_{name}")(value)


def _add(writer, names, name, tensor, in_halves):
    is_half = in_halves and tensor.ndim == 2 and "position" not in name
    writer.add_tensor(
        names.get_name(name, (".weight", ".bias")), (tensor.half() if is_half else tensor.float()).numpy()
    )


def _of_the_decoder(text):
    return {
        "context_length": text["max_position_embeddings"],
        "embedding_length": text["hidden_size"],
        "feed_forward_length": text["intermediate_size"],
        "block_count": text["num_hidden_layers"],
        "head_count": text["num_attention_heads"],
        "head_count_kv": text["num_key_value_heads"],
        "rope_freq_base": text["rope_parameters"]["rope_theta"],
        "layer_norm_rms_eps": text["rms_norm_eps"],
    }


def _of_the_tokenizer(export):
    tokenizer = json.loads((export / "tokenizer.json").read_bytes())
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids := tokenizer["model"]["vocab"] | added, key=ids.get)
    return {
        "tokenizer_model": "gpt2",
        "tokenizer_pre": "smollm",
        "token_list": tokens,
        "token_types": [
            gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens
        ],
        "token_merges": [" ".join(pair) for pair in tokenizer["model"]["merges"]],
        "bos_token_id": ids["<|im_start|>"],
        "eos_token_id": ids["<end_of_utterance>"],
        "add_bos_token": False,
        "chat_template": (export / "chat_template.jinja").read_text(),
    }


def _of_the_tower(vision, config):
    return {
        "clip_has_vision_encoder": True,
        "clip_projector_type": "idefics3",
        "vision_projector_scale_factor": config["scale_factor"],
        "vision_projection_dim": config["text_config"]["hidden_size"],
        "vision_image_size": vision["image_size"],
        "vision_patch_size": vision["patch_size"],
        "vision_embedding_length": vision["hidden_size"],
        "vision_feed_forward_length": vision["intermediate_size"],
        "vision_block_count": vision["num_hidden_layers"],
        "vision_head_count": vision["num_attention_heads"],
        "vision_attention_layernorm_eps": vision["layer_norm_eps"],
        "vision_use_gelu": True,
        "vision_image_mean": [0.5] * 3,
        "vision_image_std": [0.5] * 3,
    }
