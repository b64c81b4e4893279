"""A video's lines, of speech or of on-screen text, ready to be searched."""

from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from digvideo.wire.replies import Line
from digvideo_server.core.arrays import Floats, Tensors
from digvideo_server.indexing.job import Job
from digvideo_server.library.tracks import Piece
from digvideo_server.method.passages import Passage

_PASSAGES_PER_PIECE = 256
_NO_VECTORS = np.empty((0, 0))
_JSON = TypeAdapter(tuple[str | None, list[Line], list[Passage]])


class Lines(NamedTuple):
    language: str | None
    lines: list[Line]
    passages: list[Passage]
    vectors: Floats  # of the passages


async def make_lines(job: Job, language: str | None, lines: list[Line], passages: list[Passage]) -> Tensors:
    async def embed(span: range) -> Piece:
        texts = [passage.text for passage in passages[span.start : span.stop]]
        return {"vectors": await job.models.embed_texts("sentence", texts)}

    pieces = await job.in_pieces("lines", embed, len(passages), _PASSAGES_PER_PIECE, _PASSAGES_PER_PIECE)
    vectors = np.concatenate([piece["vectors"] for piece, _ in pieces]) if pieces else _NO_VECTORS
    return arrays_of(language, lines, passages, vectors)


async def lines_now(job: Job, lines: list[Line], passages: list[Passage]) -> Lines:
    """A few, which are not kept."""
    texts = [passage.text for passage in passages]
    return Lines(
        None, lines, passages, await job.models.embed_texts("sentence", texts) if texts else _NO_VECTORS
    )


def arrays_of(language: str | None, lines: list[Line], passages: list[Passage], vectors: Floats) -> Tensors:
    return {"lines": np.array(_JSON.dump_json((language, lines, passages))), "vectors": vectors}


def open_lines(arrays: Tensors) -> Lines:
    return Lines(*_JSON.validate_json(bytes(arrays["lines"])), arrays["vectors"])
