"""The encoders as they are served: preprocessing and pooling are inside, and a vector comes out."""

import json
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import interpolate, normalize
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)


class Dinov2(torch.nn.Module):
    def __init__(self, source: Path, side: int = 224) -> None:
        super().__init__()
        self.side = side
        self.model = AutoModel.from_pretrained(source, attn_implementation="eager")

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        picture = _prepared(pixels, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225], self.side)
        tokens = self.model(pixel_values=picture).last_hidden_state
        return normalize(tokens.float().mean(dim=1))  # over all tokens, as the paper's authors do


class ImageTower(torch.nn.Module):
    """Of SigLIP or CLIP."""

    def __init__(self, source: Path) -> None:
        super().__init__()
        both = AutoModel.from_pretrained(source, attn_implementation="eager")
        self.model = both.vision_model
        self.projection = getattr(both, "visual_projection", torch.nn.Identity())
        self.side = both.config.vision_config.image_size
        preprocessing = json.loads((source / "preprocessor_config.json").read_bytes())
        self.mean, self.std = preprocessing["image_mean"], preprocessing["image_std"]

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        picture = _prepared(pixels, self.mean, self.std, self.side)
        return normalize(self.projection(self.model(pixel_values=picture).pooler_output).float())


class TextTower(torch.nn.Module):
    def __init__(self, source: Path) -> None:
        super().__init__()
        both = AutoModel.from_pretrained(source, attn_implementation="eager")
        self.model, self.projection = both.text_model, getattr(both, "text_projection", torch.nn.Identity())

    def forward(self, token_ids: torch.Tensor) -> torch.Tensor:
        return normalize(self.projection(self.model(input_ids=token_ids).pooler_output).float())


class _OfText(torch.nn.Module):
    head: Any = AutoModel

    def __init__(self, source: Path) -> None:
        super().__init__()
        self.model = self.head.from_pretrained(source, attn_implementation="eager")
        self.pad_id = AutoTokenizer.from_pretrained(source).pad_token_id  # a model's own config can be wrong

    def run(self, token_ids: torch.Tensor) -> Any:
        return self.model(input_ids=token_ids, attention_mask=token_ids != self.pad_id)


class Sentence(_OfText):
    def forward(self, token_ids: torch.Tensor) -> torch.Tensor:
        tokens = self.run(token_ids).last_hidden_state.float()
        return normalize((tokens * (token_ids != self.pad_id)[..., None]).sum(dim=1))


class Ranker(_OfText):
    """From a question and a passage to one logit."""

    head = AutoModelForSequenceClassification

    def forward(self, token_ids: torch.Tensor) -> Any:
        return self.run(token_ids).logits.float()


def to_bfloat16(graph: Any) -> None:
    """With attention as one operator, whose scores a GPU keeps in fp32. Those of DINOv2 reach 47,700."""
    graph.model.set_attn_implementation("sdpa")
    graph.bfloat16()


def _prepared(pixels: torch.Tensor, mean: list[float], std: list[float], side: int) -> torch.Tensor:
    picture = pixels.float().permute(0, 3, 1, 2)
    if side != picture.shape[2]:
        picture = interpolate(picture, (side, side), mode="bilinear")
    return (picture - 255 * torch.tensor(mean)[:, None, None]) / (255 * torch.tensor(std)[:, None, None])
