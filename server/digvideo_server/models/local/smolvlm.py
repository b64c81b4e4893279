"""SmolVLM2 as the engine sees it. It needs no transformers, which takes seconds to import."""

import io
import json
import threading
from itertools import compress
from pathlib import Path

import torch
from cachetools import LRUCache
from PIL import Image
from tokenizers import Tokenizer

from digvideo.wire.errors import InvalidRequest
from digvideo_server.core import telemetry
from digvideo_server.models.context import check_fit
from digvideo_server.models.local.decoder import Decoder, Span
from digvideo_server.models.local.sampling import GLANCES, SamplingParams
from digvideo_server.models.local.sequence import Picture, Sequence, Token
from digvideo_server.models.local.vision import VisionTower
from digvideo_server.models.local.weights import Checkpoint

_CACHED_PICTURES = 1024


class SmolVlm:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        weights = Checkpoint(folder / "model.safetensors")
        self._vision, self._decoder = VisionTower(weights, config), Decoder(weights, config["text_config"])
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._image_token = config["image_token_id"]
        self._end_token = json.loads((folder / "generation_config.json").read_bytes())["eos_token_id"]
        self._picture_vectors: LRUCache[bytes, torch.Tensor] = LRUCache(_CACHED_PICTURES)
        self._lock = threading.Lock()
        self.context_tokens: int = config["text_config"]["max_position_embeddings"]
        self.empty_kv = self._decoder.empty_kv

    def new_sequence(self, prompt: str, images: list[bytes], params: SamplingParams) -> Sequence:
        ids = self._tokenizer.encode(prompt).ids
        if (places := ids.count(self._image_token)) != len(images):
            raise InvalidRequest(f"the prompt has places for {places} images, but {len(images)} were sent")
        if not all(0 <= token < self._tokenizer.get_vocab_size() for token in params.allowed_token_ids or []):
            raise InvalidRequest("allowed_token_ids holds an id outside the vocabulary")
        pictures = [Picture(file, params.extra_args.glances.get(n, 1)) for n, file in enumerate(images)]
        to_place, tokens = iter(pictures), list[Token]()
        for token in ids:
            tokens += self._picture_tokens(next(to_place)) if token == self._image_token else [token]
        if not tokens:
            raise InvalidRequest("the prompt is empty")
        check_fit(len(tokens), len(pictures), params.max_tokens, self.context_tokens)
        known = sum(picture.digest in self._picture_vectors for picture in pictures)
        telemetry.looked_up("pictures", known, len(pictures) - known)
        return Sequence(tokens, pictures, params, self._tokenizer, self._end_token)

    @torch.inference_mode()
    def warm_up(self) -> None:
        """Set up the kernels, which the first question would wait for."""
        Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "PNG")
        prompt = self._tokenizer.decode([self._image_token], skip_special_tokens=False)
        sequence = self.new_sequence(prompt, [file.getvalue()], SamplingParams(max_tokens=1))
        sequence.kv = self.empty_kv(sequence.max_length)
        for picture in (*sequence.unseen, Picture(file.getvalue(), GLANCES["low"])):
            self.encode(picture)
        self.step({sequence: sequence.prompt_length})

    def has_pictures(self, sequence: Sequence) -> bool:
        """Whether the vectors of all its pictures are at hand, once it has taken those that are cached."""
        pictures, sequence.unseen = sequence.unseen, []
        for picture in pictures:
            if picture.digest in self._picture_vectors:
                picture.vectors = self._picture_vectors[picture.digest]
            else:
                sequence.unseen.append(picture)
        return not sequence.unseen

    def encode(self, picture: Picture) -> None:
        try:
            image = Image.open(io.BytesIO(picture.file)).convert("RGB")
        except OSError as error:
            raise InvalidRequest("an image is not an image file") from error
        picture.vectors = self._vision(image, picture.scale)
        with self._lock:  # several threads may be encoding
            self._picture_vectors[picture.digest] = picture.vectors

    def step(self, batch: dict[Sequence, int]) -> None:
        """Run so many tokens of each sequence. One that is then through takes another."""
        tokens = [token for s, count in batch.items() for token in s.tokens[s.computed : s.computed + count]]
        inputs = [self._decoder.words[t] if isinstance(t, int) else t[0].vectors[t[1]] for t in tokens]
        spans = [Span(s.kv, s.computed, s.computed + count) for s, count in batch.items()]
        states = self._decoder(torch.stack(inputs), spans)
        for sequence, count in batch.items():
            sequence.computed += count
        through = [sequence.computed == len(sequence.tokens) for sequence in batch]
        self._advance(list(compress(batch, through)), states[through])

    def _advance(self, sequences: list[Sequence], states: torch.Tensor) -> None:
        head, allowed = self._decoder.head, [sequence.allowed_tokens() for sequence in sequences]
        all_logits = self._decoder.logits(states) if None in allowed else states
        for sequence, tokens, state, logits in zip(sequences, allowed, states, all_logits, strict=True):
            if tokens is None:
                sequence.advance(range(len(logits)), logits.float())
            else:  # in float32: bfloat16 logits are coarse enough to tie rewards
                sequence.advance(tokens, head[tokens].float() @ state.float())

    def _picture_tokens(self, picture: Picture) -> list[Token]:
        """What transformers' processor makes of an image that is not split."""
        around, whole = self._tokenizer.encode("<fake_token_around_image><global-img>").ids
        return [around, whole, *((picture, row) for row in range(self._vision.vector_count)), around]
