"""The answer to "When...?": the time of the best line, with its words, or of the best frame."""

import re
from collections.abc import Sequence

import numpy as np

from digvideo_server.method.times import read_times
from digvideo_server.method.wording import share_in
from digvideo_server.pipeline.answerers import MOST_CITATIONS, chosen, declined, whole_clock
from digvideo_server.pipeline.evidence import CLEARLY_RELEVANT, RELEVANT, frames_in, lines_in
from digvideo_server.pipeline.recipe import Answer, Hit, Inquiry, Sampled

_FIRST = re.compile(r"\bfirst\b")
_ONE_MOMENT_S = 15


def when(inquiry: Inquiry, sampled: Sampled) -> Answer | None:
    """None if the options are no times."""
    question, options, worded = inquiry.question.question, inquiry.question.options, inquiry.query.worded
    spans_s = [read_times(option, inquiry.timeline.duration_s)[0] for option in options]
    if spans_s.count([]) > 1:
        return None
    if sampled.hits and sampled.hits[0].score > (RELEVANT if worded else CLEARLY_RELEVANT / 2):
        answer = _quote(inquiry, sampled.hits[0])
    elif sampled.ranked_s and (inquiry.clues.onset or not (worded and sampled.hits)):
        time_s = (
            _first_of(sampled.ranked_s[:MOST_CITATIONS]) if _FIRST.search(question) else sampled.ranked_s[0]
        )
        answer = Answer(f"At {whole_clock(time_s)}.", None, True, frames_in(inquiry, [time_s]))
    else:
        return declined(inquiry)
    gaps_s = [abs(np.mean(named_s or np.inf) - answer.citations[0].start_s) for named_s in spans_s]
    return chosen(inquiry, int(np.argmin(gaps_s)), answer.citations) if options else answer


def _first_of(ranked_s: Sequence[float]) -> float:
    """The best frame of the earliest moment."""
    return next(time_s for time_s in ranked_s if time_s < min(ranked_s) + _ONE_MOMENT_S)


def _quote(inquiry: Inquiry, hit: Hit) -> Answer:
    """The sentence or row with most of the question's words, and the neighbour that adds most to them."""
    question = inquiry.question.question
    rows = [(row, line) for line in lines_in(inquiry, [hit]) for row in (line.text or "").splitlines()]
    best = int(np.argmax([share_in(question, row) for row, _ in rows]))
    pairs = [rows[best : best + 2], rows[max(best - 1, 0) : best + 1]]
    texts, lines = zip(
        *max(pairs, key=lambda pair: share_in(question, " ".join(r for r, _ in pair))), strict=True
    )
    if hit.passage.kind == "text":
        how, words = "the screen shows", " / ".join(texts)
    else:
        how, words = "the speaker says" + " (translated)" * hit.passage.translated, " ".join(texts)
    return Answer(
        f"At {whole_clock(lines[0].start_s)} {how}: “{words}”", None, True, list(dict.fromkeys(lines))
    )
