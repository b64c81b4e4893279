"""SmolVLM on transformers, run on many sequences at once with no padding."""

import hashlib
import io
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from PIL import Image
from tokenizers import Tokenizer
from transformers import AttentionInterface, SmolVLMForConditionalGeneration

from digvideo.errors import InvalidRequest
from digvideo_server.local.lmm.sampling import SamplingParams
from digvideo_server.local.lmm.sequence import Picture, Sequence, Token

_CACHED_PICTURES = 512


class SmolVlm:
    def __init__(self, folder: Path) -> None:
        # Without these instructions bfloat16 is emulated, and slower than float32.
        has_bf16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
        self._model = SmolVLMForConditionalGeneration.from_pretrained(
            folder,
            dtype=torch.bfloat16 if has_bf16 else torch.float32,
            attn_implementation={"text_config": "packed", "vision_config": "sdpa"},
        )
        self._config = self._model.config
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._picture_vectors: LRUCache[bytes, torch.Tensor] = LRUCache(_CACHED_PICTURES)
        self.context_tokens: int = self._config.text_config.max_position_embeddings

    def new_sequence(self, prompt: str, images: list[bytes], params: SamplingParams) -> Sequence:
        ids = self._tokenizer.encode(prompt).ids
        if (places := ids.count(self._config.image_token_id)) != len(images):
            raise InvalidRequest(f"the prompt has places for {places} images, but {len(images)} were sent")
        if not all(0 <= token < self._tokenizer.get_vocab_size() for token in params.allowed_token_ids or []):
            raise InvalidRequest("allowed_token_ids holds an id outside the vocabulary")
        files, tokens = iter(images), list[Token]()
        for token in ids:
            tokens += self._picture_tokens(next(files)) if token == self._config.image_token_id else [token]
        if not 0 < len(tokens) <= self.context_tokens - params.max_tokens:
            raise InvalidRequest(
                f"a prompt of {len(tokens)} tokens and a reply of {params.max_tokens} do not fit the model's "
                f"{self.context_tokens}; use fewer frames or a shorter question"
            )
        return Sequence(tokens, params, self._tokenizer, self._model.generation_config.eos_token_id)

    def empty_kv(self, length: int) -> torch.Tensor:
        text = self._config.text_config
        shape = text.num_hidden_layers, 2, text.num_key_value_heads, length, text.head_dim
        return torch.empty(shape, dtype=self._model.dtype)

    def embed(self, sequence: Sequence) -> torch.Tensor:
        """The input vectors of the tokens that have not run yet."""
        words = self._model.get_input_embeddings().weight
        tokens = sequence.tokens[sequence.computed :]
        return torch.stack([words[t] if isinstance(t, int) else self._encode(t[0])[t[1]] for t in tokens])

    def step(self, sequences: list[Sequence], inputs: list[torch.Tensor]) -> None:
        """Run each sequence's new tokens, laid end to end as one row, and let it take one more."""
        positions = torch.cat([torch.arange(s.computed, len(s.tokens)) for s in sequences])
        hidden = self._model.model.text_model(
            inputs_embeds=torch.cat(inputs)[None],
            position_ids=positions[None],
            use_cache=False,
            sequences=sequences,
        ).last_hidden_state[0]
        last = hidden[np.cumsum([len(vectors) for vectors in inputs]) - 1]
        head, allowed = self._model.lm_head, [sequence.allowed_tokens() for sequence in sequences]
        all_logits = head(last) if None in allowed else last
        for sequence, tokens, state, logits in zip(sequences, allowed, last, all_logits, strict=True):
            sequence.computed = len(sequence.tokens)
            if tokens is None:
                sequence.advance(range(len(logits)), logits.float())
            else:  # in float32: bfloat16 logits are coarse enough to tie rewards
                sequence.advance(tokens, head.weight[tokens].float() @ state.float())

    def _picture_tokens(self, file: bytes) -> list[Token]:
        """What transformers' processor, which needs torchvision, makes of an image that is not split."""
        vision, picture = self._config.vision_config, Picture(hashlib.sha256(file).digest(), file)
        count = (vision.image_size // vision.patch_size // self._config.scale_factor) ** 2
        around, whole = self._tokenizer.encode("<fake_token_around_image><global-img>").ids
        return [around, whole, *((picture, row) for row in range(count)), around]

    def _encode(self, picture: Picture) -> torch.Tensor:
        if picture.digest not in self._picture_vectors:
            side = self._config.vision_config.image_size
            try:
                image = Image.open(io.BytesIO(picture.file)).convert("RGB")
            except OSError as error:
                raise InvalidRequest("an image is not an image file") from error
            square = np.array(image.resize((side, side), Image.Resampling.LANCZOS))
            pixels = (torch.from_numpy(square).permute(2, 0, 1) / 127.5 - 1).to(self._model.dtype)
            patches = self._model.model.vision_model(pixel_values=pixels[None]).last_hidden_state
            self._picture_vectors[picture.digest] = self._model.model.connector(patches)[0]
        return self._picture_vectors[picture.digest]


def _packed_attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    _mask: None,
    *,
    sequences: list[Sequence],
    scaling: float,
    **_: object,
) -> tuple[torch.Tensor, None]:
    """Each sequence of the row attends to its own keys and values, which it also extends."""
    lengths = [len(sequence.tokens) - sequence.computed for sequence in sequences]
    outputs = []
    for sequence, q, k, v in zip(
        sequences, *(torch.split(x, lengths, 2) for x in (query, key, value)), strict=True
    ):
        start, end = sequence.computed, len(sequence.tokens)
        keys, values = sequence.kv[module.layer_idx, :, None, :, :end]
        keys[:, :, start:], values[:, :, start:] = k, v
        mask = torch.ones(end - start, end, dtype=torch.bool).tril(start) if 0 < start < end - 1 else None
        outputs.append(
            torch.nn.functional.scaled_dot_product_attention(
                q, keys, values, mask, is_causal=start == 0, scale=scaling, enable_gqa=True
            )
        )
    return torch.cat(outputs, 2).transpose(1, 2), None


AttentionInterface.register("packed", _packed_attention)
