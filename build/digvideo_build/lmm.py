"""An LMM's files: its weights for the local engine, and its tokenizer and chat template for callers."""

import json
from pathlib import Path

import torch
from transformers import AutoModelForImageTextToText, AutoTokenizer

from digvideo_server.config import Weights


def export_lmm(_: Weights, source: Path, target: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(source)
    tokenizer.save_pretrained(target)
    (target / "named_tokens.json").write_text(json.dumps(tokenizer.special_tokens_map))
    # Stored as it will run, so that start-up maps the file and converts nothing.
    AutoModelForImageTextToText.from_pretrained(source, dtype=torch.bfloat16).save_pretrained(target)
