"""Example questions as vectors: they teach the cheap classifier, and show what a typical one is like."""

import asyncio
import zlib
from importlib.resources import files

import numpy as np

from digvideo.wire.names import QueryType
from digvideo_server.core.arrays import Floats
from digvideo_server.core.files import read_arrays, write_arrays
from digvideo_server.method import classify
from digvideo_server.method.clues import is_worded
from digvideo_server.models.served import Models


def examples(kind: str) -> list[str]:
    return (files(__package__) / "examples" / f"{kind}.txt").read_text("utf-8").splitlines()


class ExampleBank:
    """It learns at its first use, since a Triton model cannot call another while it loads."""

    def __init__(self, models: Models) -> None:
        self._models, self._learning = models, asyncio.Lock()
        self._fitted: tuple[Floats, Floats] | None = None
        self._typical: dict[str, Floats] = {}

    async def judge(self, question: str) -> tuple[QueryType | None, bool | None]:
        """Its type, and whether its answer would be in words; each None if it is unclear."""
        async with self._learning:
            self._fitted = of_global, of_worded = self._fitted or await self._fit()
        (vector,) = await self._models.embed_texts("sentence", [question])
        if (worded := is_worded(question)) is None:
            worded = classify.clearly_worded(of_worded, vector)
        return classify.clear_verdict(of_global, vector), worded

    async def particular(self, encoder: str, vector: Floats) -> Floats:
        """Less that of a typical question, because a few frames and garbled lines resemble every question."""
        if encoder not in self._typical:
            questions = examples("seen")[::2] + examples("worded")[::4]
            self._typical[encoder] = (await self._vectors(encoder, questions)).mean(axis=0)
        return vector - self._typical[encoder]

    async def _fit(self) -> tuple[Floats, Floats]:
        whole, seen, worded = [
            await self._vectors("sentence", examples(k)) for k in ("global", "seen", "worded")
        ]
        return classify.fit(whole, np.concatenate([seen, worded])), classify.fit(worded, seen)

    async def _vectors(self, encoder: str, questions: list[str]) -> Floats:
        """They are kept beside the encoder."""
        kept = self._models.folder(encoder) / f"vectors-{zlib.crc32(''.join(questions).encode()):08x}.npz"
        if not kept.exists():
            write_arrays(kept, vectors=await self._models.embed_texts(encoder, questions))
        return np.asarray(read_arrays(kept)["vectors"])
