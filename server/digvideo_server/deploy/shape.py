"""What sizing needs to know of an LMM, from the small files beside its weights."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class Shape:
    config: dict[str, Any]  # its config.json
    weights_bytes: int

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "shape.json").read_bytes()))

    @property
    def context_tokens(self) -> int:
        return int(self._text["max_position_embeddings"])

    @property
    def kv_bytes_per_token(self) -> int:
        text = self._text
        head_size = text.get("head_dim") or text["hidden_size"] // text["num_attention_heads"]
        return int(text["num_hidden_layers"] * text["num_key_value_heads"] * head_size * 4)  # 16-bit K and V

    @property
    def sees_images(self) -> bool:
        return "vision_config" in self.config

    @property
    def takes_pairs(self) -> bool:
        """Whether a video of two frames has the tokens of one picture."""
        return self.config.get("model_type") in {"qwen2_5_vl", "qwen3_vl"}

    @property
    def token_side(self) -> int | None:
        """The side of the square of pixels that makes one token; None if all images cost the same."""
        vision = self.config.get("vision_config", {})
        return vision["patch_size"] * vision["spatial_merge_size"] if "spatial_merge_size" in vision else None

    def frame_tokens(self, pixels: int) -> int:
        """At most, for a picture of this area that is up to 2.4 times as long as it is wide."""
        if side := self.token_side:
            # Each side is rounded to whole tokens, which can add half a token to it.
            long, short = math.sqrt(pixels * 2.4) / side, math.sqrt(pixels / 2.4) / side
            return math.floor((long + 0.5) * (short + 0.5))
        vision = self.config["vision_config"]
        return int(vision["image_size"] // vision["patch_size"] // self.config["scale_factor"]) ** 2

    @property
    def _text(self) -> dict[str, Any]:
        return dict(self.config.get("text_config", self.config))
