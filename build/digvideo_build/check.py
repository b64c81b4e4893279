"""Whether an export or an engine still is the fp32 model."""

import numpy as np

from digvideo.wire.errors import DigvideoError
from digvideo_server.core.arrays import Floats
from digvideo_server.method.scenes import find_boundaries
from digvideo_server.models.weights import Weights

_LEAST_COSINE = {"fp32": 0.999, "bf16": 0.999, "int8": 0.93}


def check_vectors(weights: Weights, exported: Floats, reference: Floats) -> None:
    if weights.kind == "ranker":  # logits, which are compared all at once
        exported, reference = (rows.reshape(1, -1) / np.linalg.norm(rows) for rows in (exported, reference))
    cosine = np.einsum("ij,ij->i", exported, reference).min()
    if not cosine >= _LEAST_COSINE[weights.precision]:  # NaN fails too
        raise DigvideoError(f"the export of {weights.repo} departs from its fp32 model (cosine {cosine:.3f})")
    # Close vectors do not prove it: quantization can shrink the distances between them.
    found, expected = (find_boundaries(vectors, prominence=0.1) for vectors in (exported, reference))
    if weights.kind == "dinov2" and not np.array_equal(found, expected):
        raise DigvideoError(f"the export of {weights.repo} finds other scene boundaries than its fp32 model")
