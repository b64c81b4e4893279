"""The encoders as they are served: preprocessing and pooling are inside, and a unit vector comes out."""

from pathlib import Path

import torch
from torch.nn.functional import normalize
from transformers import AutoModel, SiglipTextModel, SiglipVisionModel


class Dinov2(torch.nn.Module):
    def __init__(self, source: Path) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(source, attn_implementation="eager")

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        imagenet = (pixels / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
        tokens = self.model(pixel_values=imagenet.permute(0, 3, 1, 2)).last_hidden_state
        return normalize(tokens.mean(dim=1))  # over all tokens, as the paper's authors do

    def use_half_precision(self) -> None:
        """FP16 for the linear layers, which are nearly all the work and whose outputs are small.

        The rest stays fp32. On real footage attention scores come close to FP16's largest number,
        and the squares that a layer norm takes of the residual stream pass it.
        """
        for name, module in list(self.model.named_modules()):
            if isinstance(module, torch.nn.Linear):
                self.model.set_submodule(name, _InHalf(module))


class _InHalf(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.linear = linear.half()

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.linear.forward(states.half()).float()


class SiglipImage(torch.nn.Module):
    def __init__(self, source: Path) -> None:
        super().__init__()
        self.model = SiglipVisionModel.from_pretrained(source, attn_implementation="eager")

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return normalize(self.model(pixel_values=(pixels / 127.5 - 1).permute(0, 3, 1, 2)).pooler_output)


class SiglipText(torch.nn.Module):
    def __init__(self, source: Path) -> None:
        super().__init__()
        self.model = SiglipTextModel.from_pretrained(source, attn_implementation="eager")

    def forward(self, token_ids: torch.Tensor) -> torch.Tensor:
        return normalize(self.model(input_ids=token_ids).pooler_output)


class Sentence(torch.nn.Module):
    def __init__(self, source: Path) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(source, attn_implementation="eager")

    def forward(self, token_ids: torch.Tensor) -> torch.Tensor:
        mask = token_ids != self.model.config.pad_token_id
        tokens = self.model(input_ids=token_ids, attention_mask=mask).last_hidden_state
        return normalize((tokens * mask[..., None]).sum(dim=1))
