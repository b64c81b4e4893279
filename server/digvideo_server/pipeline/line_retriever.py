"""The retrievers for lines: by words and by meaning, and then by a model that reads both texts."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from digvideo_server.core.telemetry import timed
from digvideo_server.indexing.lines import Lines
from digvideo_server.indexing.track import Track, load_or_make
from digvideo_server.method import chapters, word_index
from digvideo_server.method.clues import asks_for_a_summary, is_english
from digvideo_server.method.hits import nearness_of
from digvideo_server.method.passages import Passage
from digvideo_server.method.times import Span, meets
from digvideo_server.method.wording import share_in, spells
from digvideo_server.models.reader import can_read
from digvideo_server.pipeline.evidence import CLEARLY_RELEVANT, RELEVANT
from digvideo_server.pipeline.recipe import Hit, Hits, Inquiry

_CANDIDATES = 8  # by words, and as many by meaning
_OPTION_WEIGHT = 16  # for a passage that holds one option and not the others
_AT_ITS_PLACE = 1  # the least score of the passage at "the start" or "the end", so that it is read
_NEAR_S = {"speech": 5, "text": 0}  # to a time that the question names


@dataclass(frozen=True)
class LineRetriever:
    track: Track[Lines]

    async def prepare(self, track: Lines) -> None:
        pass

    async def retrieve(self, inquiry: Inquiry, track: Lines) -> Hits:
        question, spans_s = inquiry.question.question, inquiry.clues.spans_s
        places = [n for n, passage in enumerate(track.passages) if not spans_s or _meets(passage, spans_s)]
        if not places:
            return Hits([], track)
        if inquiry.models.profile.has_reader and (
            known := [n for n in places if can_read(track.passages[n].text)]
        ):
            question, places = await inquiry.readable(), known
        firsts = list({track.passages[n].text: n for n in reversed(places)}.values())  # a slide may come back
        texts, options = [track.passages[n].text for n in firsts], inquiry.question.options
        with timed("lines"):
            words = await asyncio.to_thread(word_index.by_words, [question, *options], texts)
            meaning = await inquiry.meanings(question) @ track.vectors[firsts].T
            best = np.union1d(*(np.argsort(-by[0], kind="stable")[:_CANDIDATES] for by in (words, meaning)))
            best = np.union1d(best, (words[1:] + words[0] / 2).argmax(axis=1))
            at_places = [_nearest([track.passages[n] for n in firsts], t) for t in inquiry.clues.times_s]
            best = np.union1d(best, np.array(at_places, np.intp))
            logits = await inquiry.models.embed_texts("ranker", [(question, texts[n]) for n in best])
        nearness = nearness_of(words[0], meaning[0])
        scores = logits[:, 0] + nearness[best]
        backing = words[1:, best].T * np.array([_beside(question, options, texts[n]) for n in best])
        if inquiry.query.worded and options:
            scores += _OPTION_WEIGHT * (backing.max(axis=1) - np.median(backing, axis=1))
        if inquiry.query.worded:
            scores = np.where(np.isin(best, at_places), scores.clip(_AT_ITS_PLACE), scores)
        backing += meaning[1:, best].T / 2
        rows = zip(best, scores.tolist(), backing.tolist(), strict=True)
        hits = [Hit(track.passages[firsts[n]], score, backs) for n, score, backs in rows]
        return Hits(sorted(hits, key=lambda hit: -hit.score), track, dict(zip(texts, nearness, strict=True)))


@dataclass(frozen=True)
class Overview(LineRetriever):
    """For a global question: what is most typical of each part of the video."""

    parts: int
    if_silent: Track[Lines] | None = None

    async def retrieve(self, inquiry: Inquiry, track: Lines) -> Hits:
        if self.if_silent and not track.lines:
            with timed("index"):
                track = await load_or_make(self.if_silent, inquiry.video, inquiry.models, inquiry.report)
        question = (
            await inquiry.readable() if inquiry.models.profile.has_reader else inquiry.question.question
        )
        in_english = is_english(question) and any(p.translated for p in track.passages)
        said = list(
            dict.fromkeys(line for p in track.passages if p.translated == in_english for line in p.lines)
        )
        parts = [
            part
            for n in range(self.parts)
            if (part := said[n * len(said) // self.parts : (n + 1) * len(said) // self.parts])
        ]
        typical = await asyncio.to_thread(chapters.typical, [[line.text for line in part] for part in parts])
        lines = [part[place or 0] for part, place in zip(parts, typical, strict=True)]
        hits = [Hit(Passage(track.passages[0].kind, [line], in_english), RELEVANT) for line in lines]
        best = (await super().retrieve(inquiry, track)).best[:2]  # it may be about one passage after all
        if asks_for_a_summary(question):
            best = [hit for hit in best if hit.score > CLEARLY_RELEVANT / 2]
        return Hits([*(hit._replace(score=max(hit.score, RELEVANT)) for hit in best), *hits], track)


def _beside(question: str, options: Sequence[str], text: str) -> list[float]:
    """For each option, whether a sentence or row spells it, and also has the question's words."""
    rows = re.split(r"\n|(?<=[.?!]) ", text)
    asked = [share_in(question, row) for row in rows]
    return [
        max(
            (share_in(option, row) + spells(row, option)) * (1 + near)
            for row, near in zip(rows, asked, strict=True)
        )
        / 3
        for option in options
    ]


def _nearest(among: Sequence[Passage], time_s: float) -> int:
    """Of several, the longest."""
    ranks = [(max(p.start_s - time_s, time_s - p.end_s, 0), -len(p.text)) for p in among]
    return ranks.index(min(ranks))


def _meets(passage: Passage, spans_s: Sequence[Span]) -> bool:
    return meets(passage.start_s, passage.end_s, spans_s, _NEAR_S[passage.kind])
