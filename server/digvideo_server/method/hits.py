"""From a whole library's frames and lines to a few distinct moments, with scores that can be compared."""

from collections.abc import Iterable, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from digvideo.wire.replies import Hit
from digvideo_server.core.arrays import Floats, Indices

_WORDS_WEIGHT, _MEANING_WEIGHT = 10, 5  # beside the ranker's logit, which overlooks names and commands
_BLOCKS_AT_ONCE = 64
# Where a hit is as likely right as not, and how much more makes it e times as likely.
_EVEN_LINE, _LINE_STEP = 4, 3
_EVEN_FRAME, _FRAME_STEP = 0.09, 0.015
_LEANING = 1  # in those steps, for the kind of evidence that a question asks about, and against the other
_UNLIKELY = 0.02
_NEIGHBOUR_S = 10
_LOOK_ALIKE = 0.95  # the cosine of two vectors
MOMENT_S = 60


class Scored(NamedTuple):
    ids: Indices
    similarities: Floats
    words: Floats  # the share of the query's that each holds


def nearness_of(words: Floats, similarities: Floats) -> Floats:
    return _WORDS_WEIGHT * words + _MEANING_WEIGHT * similarities


def candidates(blocks: Iterable[Scored], count: int) -> Scored:
    """So many by meaning alone, which finds other words for a thing, and as many with the words too."""
    best = Scored(np.empty(0, np.intp), np.empty(0), np.empty(0))
    for some in batched(blocks, _BLOCKS_AT_ONCE):
        ids, similarities, words = (np.concatenate(column) for column in zip(best, *some, strict=True))
        tops = (_top(by, count) for by in (similarities, nearness_of(words, similarities)))
        best = Scored(ids[kept := np.union1d(*tops)], similarities[kept], words[kept])
    return best


def line_scores(relevance: Floats, worded: bool | None) -> Floats:
    """From the ranker's logit plus the nearness."""
    return np.asarray(expit((relevance - _EVEN_LINE) / _LINE_STEP + _leaning(worded)))


def frame_scores(similarities: Floats, worded: bool | None) -> Floats:
    return np.asarray(expit((similarities - _EVEN_FRAME) / _FRAME_STEP - _leaning(worded)))


def distinct(found: Sequence[tuple[Hit, Floats]], limit: int) -> list[Hit]:
    """The best first. Each hides its neighbours, and halves the score of what repeats it in its video."""
    scores, kept = np.array([hit.score for hit, _ in found]), list[Hit]()
    while len(kept) < limit and scores.max(initial=0) > _UNLIKELY:
        best, vector = found[place := int(scores.argmax())]
        kept.append(best.model_copy(update={"score": float(scores[place])}))
        for n, (other, others) in enumerate(found):
            if other.video_id != best.video_id:
                continue
            if max(other.start_s - best.end_s, best.start_s - other.end_s) < _NEIGHBOUR_S:
                scores[n] = 0
            elif other.kind == best.kind and others @ vector > _LOOK_ALIKE:
                scores[n] = min(scores[n], other.score / 2)
    return kept


def _top(scores: Floats, count: int) -> Indices:
    return np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))


def _leaning(worded: bool | None) -> float:
    return {True: _LEANING, None: 0, False: -_LEANING}[worded]
