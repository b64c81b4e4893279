"""What changes in a picture that is otherwise still: a slide, a typed line, a thing before a fixed camera.

DINOv2 sees none of these. For each gap between two samples, `changes` has two grids of bits: the cells that
change, and those that so much as stir, as in a slow zoom.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from digvideo_server.core.arrays import Indices, Pixels

GRID, _CELLS = 96, 32  # pixels and cells, on a side
_CHANGES_FROM, _STIRS_FROM = 20, 6  # of 255
_LEAST_CELLS = 3  # more than a cursor
_MOST_BUSY = 0.3  # of the cells; a speaker may move beside the slides
_QUIET_GAPS, _REACH_CELLS = 6, 2
_LEAST_APART = 2  # samples, between boundaries
_READ_STILL_EVERY, _READ_MOVING_EVERY = 4, 8  # samples; rolling credits stay for longer
type Changes = NDArray[np.uint32]


def changes_in(grids: Pixels) -> Changes:
    gaps, side = np.maximum(grids[1:], grids[:-1]) - np.minimum(grids[1:], grids[:-1]), GRID // _CELLS
    rows = gaps.reshape(-1, _CELLS, side, GRID).max(axis=2)
    cells = np.maximum.reduce([rows[..., n::side] for n in range(side)])  # NumPy is slow along a short axis
    bits = np.stack([cells > _CHANGES_FROM, cells > _STIRS_FROM], axis=1)
    return np.packbits(bits, axis=3, bitorder="little").view("<u4")[..., 0]


def split_sudden(changes: Changes, boundaries: Indices) -> Indices:
    """Also open a scene where a change starts in a place that was quiet, or ends in one that stays so."""
    taken = {0, *boundaries.tolist(), len(changes) + 1}
    for sample in np.union1d(_onsets(changes) + 1, len(changes) - _onsets(changes[::-1])).tolist():
        if taken.isdisjoint(range(sample - _LEAST_APART + 1, sample + _LEAST_APART)):
            taken.add(sample)
    return np.array(sorted(taken)[1:-1], np.intp)


def screens(changes: Changes, boundaries: Indices) -> tuple[Indices, Indices]:
    """The samples at which to read the screen, and the one from which each of those screens is shown."""
    changes = changes[:, 0]
    counts, ends = np.append(_count(changes), 0), {*(boundaries - 1).tolist(), len(changes)}
    reads: list[int] = []
    since = np.full(_CELLS, np.iinfo(np.uint32).max, np.uint32)
    is_still = np.append(True, np.maximum(counts[:-1], counts[1:]) < _LEAST_CELLS)
    for sample, wait in enumerate(np.where(is_still, _READ_STILL_EVERY, _READ_MOVING_EVERY).tolist()):
        is_due = sample in ends or sample - (reads[-1] if reads else -2) >= wait
        if is_due and _count(since) >= _LEAST_CELLS:
            reads.append(sample)
            since[:] = 0
        since |= changes[sample] if sample < len(changes) else np.uint32(0)
    starts = [last + 1 + counts[last:read].argmax() for last, read in pairwise(reads)]
    return np.array(reads), np.array([0, *starts])


def _onsets(changes: Changes) -> Indices:
    changes, stirs = changes[:, 0], changes[:, 1]
    busy = np.zeros_like(stirs)
    for back in range(1, _QUIET_GAPS + 1):
        busy[back:] |= stirs[:-back]
    for _ in range(_REACH_CELLS):
        busy |= busy << np.uint32(1) | busy >> np.uint32(1)
        busy[:, 1:] |= busy[:, :-1].copy()
        busy[:, :-1] |= busy[:, 1:].copy()
    fresh = (_count(changes & ~busy) >= _LEAST_CELLS) & (_count(busy) <= _MOST_BUSY * _CELLS**2)
    fresh[:1] = False  # nothing is known of what came before
    return np.flatnonzero(np.diff(fresh.astype(np.int8), prepend=0) > 0)


def _count(changes: Changes) -> Indices:
    counts: Indices = _BITS[np.ascontiguousarray(changes).view(np.uint8)].sum(axis=-1, dtype=np.intp)
    return counts


_BITS = np.array([byte.bit_count() for byte in range(256)], np.uint8)
