"""Where a video turns to something else, and the words that are typical of each of its parts."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from digvideo.wire.replies import Line
from digvideo_server.core.arrays import Floats
from digvideo_server.method.wording import share_in, topic_words, words_of

_USUAL_S, _MOST_CHAPTERS = 15, 30  # there are about the root of a video's length over the first
_SHORTEST = 0.35  # of an even share of the video
_LEAST_GAIN = 0.02  # of the variance, which a boundary must explain
_HEADING = re.compile(r"[^\W\d][\w ,'\u2019&?!/-]{3,60}")
_UPPER_ROWS = 3
_HEADS_FROM, _SAID_FROM = 0.1, 0.5  # of a chapter's time, and of a heading's words
_FULL_SENTENCE = 8  # words


def over_scenes(edges_s: Floats, spans_s: Floats, vectors: Floats) -> Floats:
    """For each scene, the direction of the passages that meet it, apart from what all have in common."""
    sums = np.zeros((len(edges_s) - 1, vectors.shape[1]))
    for (start_s, end_s), vector in zip(spans_s, vectors - vectors.mean(axis=0), strict=True):
        sums[max(np.searchsorted(edges_s, start_s, "right") - 1, 0) : np.searchsorted(edges_s, end_s)] += (
            vector
        )
    directions: Floats = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-6)
    return directions


def chapter_edges(edges_s: Floats, vectors: Floats) -> Floats:
    """Again and again, cut at the scene edge that leaves the two sides most unlike."""
    count, lengths_s = min(round(math.sqrt(edges_s[-1] / _USUAL_S)), _MOST_CHAPTERS), np.diff(edges_s)
    sums = np.vstack([np.zeros(vectors.shape[1]), np.cumsum(vectors * lengths_s[:, None], axis=0)])
    variance, cuts = lengths_s @ np.square(vectors - sums[-1] / edges_s[-1]).sum(axis=1), [0, len(lengths_s)]
    while len(cuts) <= count:
        gains = np.zeros(len(edges_s))
        for first, end in pairwise(cuts):
            at = np.arange(first + 1, end)
            left_s, right_s = edges_s[at] - edges_s[first], edges_s[end] - edges_s[at]
            gaps = (sums[at] - sums[first]) / left_s[:, None] - (sums[end] - sums[at]) / right_s[:, None]
            gains[at] = np.square(gaps).sum(axis=1) * left_s * right_s / (left_s + right_s)
            gains[at[np.minimum(left_s, right_s) < _SHORTEST * edges_s[-1] / count]] = 0
        if gains.max() <= _LEAST_GAIN * variance + 1e-6:
            break
        cuts = sorted([*cuts, int(gains.argmax())])
    return edges_s[cuts]


def typical(parts: Sequence[Sequence[str]]) -> list[int | None]:
    """In each part, the text that is richest in words that this part repeats and the others lack."""

    def richness(text: str, weights: dict[str, float]) -> float:
        total = sum(weights[word] for word in topic_words(text))
        return total / math.sqrt(max(length := len(words_of(text)), 1)) * min(length / _FULL_SENTENCE, 1)

    return [
        int(np.argmax([richness(text, weights) for text in texts])) if texts else None
        for texts, weights in zip(parts, _word_weights(parts), strict=True)
    ]


def heading(screens: Sequence[Line], said: str, start_s: float, end_s: float) -> tuple[str, str]:
    """The upper row that is shown longest in this span, and more than elsewhere; and the rows below it.

    Where something is said, its words must be among that, as a window's title's seldom are.
    """
    inside_s, outside_s, below = defaultdict[str, float](float), defaultdict[str, float](float), {"": ""}
    for line in screens:
        within_s, rows = max(min(line.end_s, end_s) - max(line.start_s, start_s), 0), line.text.splitlines()
        for place, row in enumerate(row.rstrip(" :") for row in rows[:_UPPER_ROWS]):
            if _HEADING.fullmatch(row):
                inside_s[row] += within_s
                outside_s[row] += line.end_s - line.start_s - within_s
                below |= {row: " / ".join(rows[place + 1 :])} if within_s else {}
    least_s = _HEADS_FROM * (end_s - start_s)
    own = [row for row, shown_s in inside_s.items() if shown_s > max(outside_s[row], least_s)]
    own = [row for row in own if not said or share_in(row, said) >= _SAID_FROM]
    return (best := max(own, key=inside_s.__getitem__, default="")), below[best]


def _word_weights(parts: Sequence[Sequence[str]]) -> list[dict[str, float]]:
    counts = [Counter(chain.from_iterable(map(topic_words, texts))) for texts in parts]
    spread = Counter(chain.from_iterable(counts))
    return [
        {
            word: math.log(count + 0.2) * math.log((len(parts) + 1) / spread[word])
            for word, count in own.items()
        }
        for own in counts
    ]
