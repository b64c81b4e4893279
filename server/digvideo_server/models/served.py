"""The models that a server has, as the rooms above call them."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import batched
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from digvideo_server.core.arrays import Floats, Indices, Pixels
from digvideo_server.core.concurrency import KeyedGate
from digvideo_server.models.chat import ChatModel
from digvideo_server.models.local.chat import LocalChat
from digvideo_server.models.pairing_chat import PairingChat
from digvideo_server.models.pieces import Pieces, Text
from digvideo_server.models.profile import Profile
from digvideo_server.models.remote.chat import RemoteChat
from digvideo_server.models.tensors import Infer
from digvideo_server.models.vllm_chat import VllmChat
from digvideo_server.models.weights import MULTILINGUAL

# By the kind of their weights.
CHAT_MODELS: dict[str, Callable[[Infer, str, Path], ChatModel]] = {
    "chat": VllmChat,
    "reader": VllmChat,
    "lmm": LocalChat,
}
_MAX_BATCH = 32  # as in each encoder's config.pbtxt


class Models:
    def __init__(self, infer: Infer, profile: Profile, cache_dir: Path, ready: Sequence[str] = ()) -> None:
        """Each model's files are read at its first use or, if it is to be `ready`, now."""
        self.infer, self.profile, self._cache_dir = infer, profile, cache_dir
        self.replicas = cache(self._replicas)
        # The export set its padding and truncation.
        self.tokenizer = cache(lambda model: Tokenizer.from_file(str(self.folder(model) / "tokenizer.json")))
        self._pieces = cache(lambda model: Pieces(self.folder(model)))
        # One for each replica, so that the videos being scored do not evict each other's frames.
        self.gates = defaultdict[str, KeyedGate](lambda: KeyedGate(profile.videos_at_once))
        for model in ready:
            (self.replicas if model in profile.chat_models() else self.tokenizer)(model)

    def folder(self, model: str) -> Path:
        return self.profile.weights[model].export_dir(self._cache_dir)

    def chat(self, model: str, key: str) -> ChatModel:
        """Always the same replica for a key, so that a video's questions find its frames in the KV cache."""
        replicas = self.replicas(model)
        return replicas[zlib.crc32(key.encode()) % len(replicas)]

    def answerer(self, video_id: str) -> ChatModel:
        return self.chat(self.profile.answer, video_id)

    def reader(self, video_id: str) -> ChatModel:
        """For prompts of text alone."""
        return self.chat("reader", video_id) if self.profile.has_reader else self.answerer(video_id)

    async def embed_pictures(self, model: str, pixels: Iterable[Pixels]) -> Floats:
        batches = map(np.array, batched(pixels, _MAX_BATCH))  # one at a time, in memory that is reused
        return np.concatenate([(await self.infer(model, {"pixels": batch}))["vector"] for batch in batches])

    async def embed_texts(self, model: str, texts: Sequence[Text]) -> Floats:
        batches = (self.token_ids(model, batch) for batch in batched(texts, _MAX_BATCH))
        return np.concatenate([(await self.infer(model, {"token_ids": ids}))["vector"] for ids in batches])

    async def embed_whole(self, model: str, text: str) -> Floats:
        """A text that is too long for the model is the mean of its pieces."""
        first = self.tokenizer(model).encode(text)
        pieces = np.array([encoded.ids for encoded in (first, *first.overflowing)][:_MAX_BATCH])
        total: Floats = (await self.infer(model, {"token_ids": pieces}))["vector"].sum(axis=0)
        return total / np.linalg.norm(total)

    def token_ids(self, model: str, texts: Sequence[Text]) -> Indices:
        if model in MULTILINGUAL:
            return self._pieces(model).token_ids(texts)
        return np.array([encoded.ids for encoded in self.tokenizer(model).encode_batch(texts)])

    def _replicas(self, model: str) -> list[ChatModel]:
        if endpoint := self.profile.endpoints.get(model):
            return [RemoteChat(model, endpoint)]
        pairs = self.profile.pairs_frames and model == self.profile.answer
        kind = PairingChat if pairs else CHAT_MODELS[self.profile.weights[model].kind]
        return [kind(self.infer, name, self.folder(model)) for name in self.profile.replicas_of(model)]
