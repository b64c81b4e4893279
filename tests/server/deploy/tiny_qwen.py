"""Qwen2.5-VL and Qwen3-VL with Qwen's vocabulary and transformers' processors, and tiny random weights.

python tiny_qwen.py FAMILY FOLDER
"""

import sys
from importlib import metadata

import torch
import transformers as tf
from transformers.convert_slow_tokenizer import TikTokenConverter
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX

SPECIAL = [  # ids from 151643
    f"<|{name}|>"
    for name in (
        *("endoftext", "im_start", "im_end", "object_ref_start", "object_ref_end", "box_start", "box_end"),
        *("quad_start", "quad_end", "vision_start", "vision_end", "vision_pad", "image_pad", "video_pad"),
    )
]
# Qwen's turn format, for one user turn.
TEMPLATE = (
    "<|im_start|>user\n{% set content = messages[0].content %}"
    "{% for part in ([{'text': content}] if content is string else content) %}"
    "{{ part.text if 'text' in part else '<|vision_start|><|%s_pad|><|vision_end|>' % part.type }}"
    "{% endfor %}<|im_end|>\n<|im_start|>assistant\n{{ '' }}"
)
TEXT = {
    "vocab_size": 151_936,
    "hidden_size": 128,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 32_768,
    "rope_scaling": {"rope_type": "default", "mrope_section": [8, 12, 12]},
}
VISION = {"depth": 2, "hidden_size": 128, "intermediate_size": 128, "num_heads": 2, "out_hidden_size": 128}
TOKENS = {"vision_start_token_id": 151_652, "image_token_id": 151_655, "video_token_id": 151_656}


def write(family, folder):
    vocabulary = metadata.distribution("qwen-agent").locate_file("qwen_agent/utils/qwen.tiktoken")
    converted = TikTokenConverter(
        str(vocabulary), PRETOKENIZE_REGEX, extra_special_tokens=SPECIAL
    ).converted()
    tokenizer = tf.Qwen2Tokenizer(tokenizer_object=converted, eos_token="<|im_end|>")
    if family == "Qwen2.5-VL":
        config = tf.Qwen2_5_VLConfig(vision_config=VISION | {"fullatt_block_indexes": [1]}, **TEXT, **TOKENS)
        parts = tf.Qwen2VLImageProcessor(), tokenizer, tf.Qwen2VLVideoProcessor()
        processor = tf.Qwen2_5_VLProcessor(*parts, chat_template=TEMPLATE)
    else:
        vision = VISION | {"deepstack_visual_indexes": [0]}
        config = tf.Qwen3VLConfig(text_config=TEXT | {"head_dim": 64}, vision_config=vision, **TOKENS)
        parts = tf.Qwen2VLImageProcessor(patch_size=16), tokenizer, tf.Qwen3VLVideoProcessor()
        processor = tf.Qwen3VLProcessor(*parts, chat_template=TEMPLATE)
    torch.manual_seed(0)
    tf.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    processor.save_pretrained(folder)
    return processor


if __name__ == "__main__":
    write(*sys.argv[1:])
