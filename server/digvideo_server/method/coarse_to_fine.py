"""Embed few samples: start from every nth, and bisect only the gaps in which something changed."""

from collections.abc import Container, Mapping
from itertools import pairwise

import numpy as np

from digvideo_server.core.arrays import Floats

_ENDS_DIFFER = 0.15  # cosine distance; about the least that a boundary between the ends adds
_PIXELS_DIFFER = 12  # of 255, on average over a thumbnail


def coarse_samples(count: int, stride: int) -> list[int]:
    return sorted({*range(0, count, stride), count - 1})


def finer_samples(embedded: Mapping[int, Floats], thumbnails: Floats, latest: Container[int]) -> list[int]:
    """The samples to embed next; none once every change has been pinned down.

    Only the gaps beside the `latest` samples are new.
    """
    return [
        (left + right) // 2
        for left, right in pairwise(sorted(embedded))
        if right - left > 1
        and (left in latest or right in latest)
        and (1 - embedded[left] @ embedded[right] > _ENDS_DIFFER or _strays(thumbnails[left : right + 1]))
    ]


def fill_gaps(embedded: Mapping[int, Floats]) -> Floats:
    """A vector for every sample: a skipped one lies on the line between its embedded neighbours."""
    known = np.array(sorted(embedded))
    ends, samples = (
        np.array([embedded[place] for place in known], np.float32),
        np.arange(known[0], known[-1] + 1),
    )
    shares, before = np.modf(np.interp(samples, known, np.arange(len(known))))
    vectors: Floats = np.diff(ends, axis=0, append=ends[-1:])[before := before.astype(np.intp)]
    vectors *= shares[:, None].astype(np.float32)
    vectors += ends[before]
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


def _strays(gap: Floats) -> bool:
    """Whether a sample looks like neither end of its gap, as when a shot cuts away and back."""
    rows = gap.reshape(len(gap), -1)
    apart = np.abs(rows[1:-1] - rows[[0, -1], None]).sum(axis=2)
    return bool(apart.min(axis=0).max() > _PIXELS_DIFFER * rows.shape[1])
