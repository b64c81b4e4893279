"""Content-adaptive frame selection (CAFS): scenes lie between the peaks of change between samples."""

import math
from itertools import pairwise

import numpy as np

from digvideo_server.core.arrays import Floats, Indices
from digvideo_server.method.sample import middles, tile

SHORTEST_SPLIT_S = 2  # or a shaky take would fall apart into single samples


def find_boundaries(vectors: Floats, prominence: float) -> Indices:
    """The samples that open a scene, the first aside: strict peaks of d[i] = 1 - cos(v[i], v[i + 1])."""
    from scipy.signal import find_peaks  # most of a second, which a server that indexes nothing can save

    distances = 1 - np.einsum("ij,ij->i", vectors[:-1], vectors[1:])
    peaks, found = find_peaks(distances, prominence=0, plateau_size=(1, 1))
    boundaries: Indices = peaks[found["prominences"] > prominence] + 1
    return boundaries


def split_drifting(vectors: Floats, boundaries: Indices, drift: float, min_samples: int) -> Indices:
    """Also open a scene where the picture has moved further than `drift` from the scene's first sample."""
    added = []
    for first, end in pairwise([0, *boundaries, len(vectors)]):
        for sample in range(first, end - min_samples + 1):
            if sample - first >= min_samples and 1 - vectors[first] @ vectors[sample] > drift:
                added.append(first := sample)
    return np.union1d(boundaries, np.array(added, np.intp))


def split_long(sample_count: int, boundaries: Indices, max_samples: int) -> Indices:
    """Also cut each scene of more than `max_samples` into equal parts."""
    starts = [
        np.linspace(first, end, math.ceil((end - first) / max_samples), endpoint=False, dtype=np.intp)
        for first, end in pairwise([0, *boundaries.tolist(), sample_count])
        if end - first > max_samples
    ]
    return np.union1d(boundaries, np.concatenate([[0], *starts]))[1:]


def scene_edges(shown_s: Floats, duration_s: float, samples_s: Floats, boundaries: Indices) -> Floats:
    """A cut is known only to lie between two samples, so it is put at the frame halfway between them."""
    halfway_s = (samples_s[boundaries - 1] + samples_s[boundaries]) / 2
    return tile(shown_s, duration_s, shown_s.take(np.searchsorted(shown_s, halfway_s)))


def r_frames(shown_s: Floats, edges_s: Floats, samples_s: Floats | None = None) -> Floats:
    """The frame in the middle of each scene or, given samples, the one of them nearest to it."""
    middles_s = middles(shown_s, edges_s)
    if samples_s is None or not len(samples_s):
        return middles_s
    nearest_s = samples_s[np.searchsorted((samples_s[:-1] + samples_s[1:]) / 2, middles_s)]
    return np.where((edges_s[:-1] <= nearest_s) & (nearest_s < edges_s[1:]), nearest_s, middles_s)
