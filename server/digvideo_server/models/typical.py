"""What all questions have in common, to the image-text model."""

import zlib

import numpy as np

from digvideo_server.core.arrays import Floats
from digvideo_server.core.files import read_arrays, write_arrays
from digvideo_server.models.classifier import examples
from digvideo_server.models.served import Models


async def typical_question(models: Models) -> Floats:
    """A few frames resemble every question. Less this vector, a query no longer finds them first."""
    questions = examples("seen")[::2] + examples("worded")[::4]
    kept = models.folder("siglip_text") / f"typical-{zlib.crc32(''.join(questions).encode()):08x}.npz"
    if not kept.exists():
        write_arrays(kept, vector=(await models.embed_texts("siglip_text", questions)).mean(axis=0))
    return np.asarray(read_arrays(kept)["vector"])
