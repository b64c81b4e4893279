"""Which scenes the LMM scores, and what its Yes and No are worth.

`similarities` has a row for each text that stands for the question, and a column for each scene.
"""

from collections.abc import Iterator
from itertools import batched, islice

import numpy as np

from digvideo_server.core.arrays import Floats, Indices, Mask
from digvideo_server.method.refine import refine

PAPER_REWARD_PIXELS = 262_144
_HALVING_GAP = 0.025  # a scene this much less similar than the best keeps half of its reward
_HOPELESS = 1 / 3  # a weight that the LMM's reward hardly ever makes up for
_LOOK_ALIKE = 0.95  # the cosine of two r-frames
_FIRST_ROUND, _ROUND = 24, 8  # scenes


def agreement(similarities: Floats) -> Floats:
    """A weight for each scene: 1 for the best match of any text, and less the further it is behind."""
    gaps = (similarities.max(axis=1, keepdims=True) - similarities).min(axis=0)
    weights: Floats = 0.5 ** (gaps / _HALVING_GAP)
    return weights


def hopeful(similarities: Floats) -> Mask:
    """The scenes whose weight leaves them a chance."""
    return agreement(similarities) > _HOPELESS


def shortlist(similarities: Floats, vectors: Floats, size: int, prune: bool = False) -> Indices:
    """The best matches, in time order. Pruning drops the hopeless ones."""
    weights = agreement(similarities)
    best = np.array(list(islice(_varied_best(weights, vectors), size)))
    if prune and len(best := best[weights[best] > _HOPELESS]) == 1:
        # Refinement needs two. A neighbour's picture is likely to serve the answer as well.
        beside = [scene for scene in (best[0] - 1, best[0] + 1) if 0 <= scene < len(weights)]
        best = np.append(best, max(beside, key=lambda scene: weights[scene]))
    return np.sort(best)


def rounds(similarities: Floats, vectors: Floats, size: int) -> Iterator[Indices]:
    """The shortlist in the order in which to score it, the best matches first."""
    best = islice(_varied_best(agreement(similarities), vectors), size)
    yield np.array(list(islice(best, _FIRST_ROUND)))
    yield from map(np.array, batched(best, _ROUND))


def is_settled(rewards: Floats, last_round: Indices) -> bool:
    """Whether the scenes that were scored last added none to the selection. The others' rewards are NaN."""
    return not np.isin(last_round[-_ROUND:], refine(rewards)).any()


def _varied_best(weights: Floats, vectors: Floats) -> Iterator[int]:
    """Each pick halves its look-alikes' claims, or a shot that keeps coming back would take every place."""
    claims = weights.astype(float)
    for _ in weights:
        yield (scene := int(claims.argmax()))
        claims[vectors @ vectors[scene] > _LOOK_ALIKE] /= 2
        claims[scene] = -np.inf


def yes_no_reward(p_yes: float, p_no: float) -> float:
    return 100 * p_yes / (p_yes + p_no)
