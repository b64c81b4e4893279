"""What all questions have in common, to an encoder of text."""

import zlib

import numpy as np

from digvideo_server.core.arrays import Floats
from digvideo_server.core.files import read_arrays, write_arrays
from digvideo_server.models.classifier import examples
from digvideo_server.models.served import Models


async def particular(models: Models, encoder: str, vector: Floats) -> Floats:
    """Less that of a typical question, because a few frames and garbled lines resemble every question."""
    questions = examples("seen")[::2] + examples("worded")[::4]
    kept = models.folder(encoder) / f"typical-{zlib.crc32(''.join(questions).encode()):08x}.npz"
    if not kept.exists():
        write_arrays(kept, vector=(await models.embed_texts(encoder, questions)).mean(axis=0))
    return np.asarray(vector - read_arrays(kept)["vector"])
