"""From a whole library's frames and lines to a few distinct moments, with scores that can be compared."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from digvideo.wire.replies import Hit
from digvideo_server.core.arrays import Floats, Indices
from digvideo_server.method.wording import repeats

MOMENT_S = 60
_WORDS_WEIGHT, _MEANING_WEIGHT = 10, 5  # beside the ranker's logit, which overlooks names and commands
_AT_A_PLACE = 0.4  # as a share of the query's words, for being at "the start" or "the end" that it names
_BLOCKS_AT_ONCE = 64
# Where a hit is as likely right as not, and how much more multiplies its odds by e.
_EVEN_LINE, _LINE_STEP = 4, 3
_EVEN_FRAME, _FRAME_STEP = 0.085, 0.015
_LEANING = 1.5  # in those steps, for the kind of evidence that a question asks about, and against the other
_UNLIKELY = 0.05
_NEIGHBOUR_S = 5
_LOOK_ALIKE = 0.95  # the cosine of two vectors


class Entry(NamedTuple):
    """A frame or a passage."""

    start_s: float
    end_s: float
    text: str | None = None
    translated: bool = False


class Match(NamedTuple):
    video_id: str
    entry: Entry
    vector: Floats
    similarity: float
    words: float  # the share of the query's that it holds


class Scored(NamedTuple):
    """The same for many entries."""

    ids: Indices
    similarities: Floats
    words: Floats


def nearness_of[T: (float, Floats)](words: T, similarities: T) -> T:
    return _WORDS_WEIGHT * words + _MEANING_WEIGHT * similarities


def at_places(numbers: Indices, count: int, places: Sequence[float]) -> Floats:
    """What a track's entries gain for lying at these shares of it."""
    is_near = np.abs(numbers[:, None] - np.multiply(places, count - 1)) < 2
    return np.where(is_near.any(axis=1), _AT_A_PLACE, 0)


def candidates(blocks: Iterable[Scored], count: int) -> Scored:
    """So many by meaning alone, which finds other words for a thing, and as many with the words too."""
    best = Scored(np.empty(0, np.intp), np.empty(0), np.empty(0))
    for some in batched(blocks, _BLOCKS_AT_ONCE):
        ids, similarities, words = (np.concatenate(column) for column in zip(best, *some, strict=True))
        tops = (_top(by, count) for by in (similarities, nearness_of(words, similarities)))
        best = Scored(ids[kept := np.union1d(*tops)], similarities[kept], words[kept])
    return best


def worth_ranking(matches: Sequence[Match], count: int) -> list[Match]:
    """The ranker takes most of a search's time, so it reads only the best few, and a growing screen once."""
    matches = _grown(matches)
    by_meaning = _top(np.array([match.similarity for match in matches]), count // 2)
    by_nearness = _top(np.array([nearness_of(match.words, match.similarity) for match in matches]), count)
    return [matches[n] for n in np.union1d(by_meaning, by_nearness)]


def line_score(match: Match, ranked: float, worded: bool | None) -> float:
    """Across a library, the ranker's logit is worth half of what it is within a video."""
    relevance = ranked / 2 + nearness_of(match.words, match.similarity)
    return float(expit((relevance - _EVEN_LINE) / _LINE_STEP + _leaning(worded)))


def frame_score(match: Match, worded: bool | None) -> float:
    """Any screen of text resembles a question about words, so then a high similarity says less."""
    by_looks = (match.similarity - _EVEN_FRAME) / _FRAME_STEP
    by_place = nearness_of(match.words, 0) / _LINE_STEP
    return float(expit((min(by_looks, by_looks / 2) if worded else by_looks) + by_place - _leaning(worded)))


def corroborated(found: Sequence[tuple[Hit, Floats]]) -> list[tuple[Hit, Floats]]:
    """What is seen, said and written at one moment each make the others likelier."""
    by_video = defaultdict[str, list[Hit]](list)
    for hit, _ in found:
        by_video[hit.video_id].append(hit)

    def score(hit: Hit) -> float:
        beside = [
            other
            for other in by_video[hit.video_id]
            if other.kind != hit.kind and _gap_s(hit, other) < _NEIGHBOUR_S
        ]
        return float(expit(logit(hit.score) + max((other.score for other in beside), default=0)))

    return [(hit.model_copy(update={"score": score(hit)}), vector) for hit, vector in found]


def distinct(found: Sequence[tuple[Hit, Floats]], limit: int) -> list[Hit]:
    """The best first. Each hides its neighbours, and halves the odds of what repeats it in its video."""
    scores, kept = np.array([hit.score for hit, _ in found]), list[Hit]()
    while len(kept) < limit and scores.max(initial=0) > _UNLIKELY:
        best, vector = found[place := int(scores.argmax())]
        kept.append(best.model_copy(update={"score": float(scores[place])}))
        for n, (other, others) in enumerate(found):
            if other.video_id != best.video_id:
                continue
            if _gap_s(best, other) < _NEIGHBOUR_S:
                scores[n] = 0
            elif other.kind == best.kind and others @ vector > _LOOK_ALIKE:
                scores[n] = min(scores[n], halved(other.score))
    return kept


def halved(score: float) -> float:
    """With half of its odds."""
    return score / (2 - score)


def _grown(matches: Sequence[Match]) -> list[Match]:
    """A slide that goes on to show more, or a terminal, is one moment with its fullest text."""
    done, running = list[Match](), list[Match]()
    for match in sorted(matches, key=lambda match: (match.video_id, match.entry.start_s)):
        _, end_s, text, _ = match.entry
        done += [one for one in running if not _reaches(one, match)]
        running = [one for one in running if _reaches(one, match)]
        for place, (_, earlier, _, similarity, words) in enumerate(running):
            if earlier.end_s <= end_s <= earlier.start_s + MOMENT_S and repeats(
                earlier.text or "", text or ""
            ):
                whole = match.entry._replace(start_s=earlier.start_s)
                best = max(similarity, match.similarity), max(words, match.words)
                running[place] = Match(match.video_id, whole, match.vector, *best)
                break
        else:
            running.append(match)
    return done + running


def _reaches(earlier: Match, later: Match) -> bool:
    return earlier.video_id == later.video_id and earlier.entry.end_s >= later.entry.start_s


def _gap_s(one: Hit, other: Hit) -> float:
    return max(other.start_s - one.end_s, one.start_s - other.end_s)


def _top(scores: Floats, count: int) -> Indices:
    return np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))


def _leaning(worded: bool | None) -> float:
    return {True: _LEANING, None: 0, False: -_LEANING}[worded]
