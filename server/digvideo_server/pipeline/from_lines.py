"""The reader's answers. It seldom admits that it does not know, so an answer must have a passage to cite."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from digvideo.wire.replies import Evidence
from digvideo_server.method import wording
from digvideo_server.method.times import without_times
from digvideo_server.models import reader
from digvideo_server.pipeline.answerers import chosen, declined, whole_clock
from digvideo_server.pipeline.evidence import RELEVANT, lines_in
from digvideo_server.pipeline.recipe import Answer, Hit, Inquiry, OnToken, Recipe

_READ_BYTES = 1000  # of the best hits. More take longer, and distract it.
_OWN_WORDS = 0.6  # of what an answer adds to the question
_CONCEIVABLE = 0.08  # that the cited passage answers the question
_LIKELY, _SURE = 0.3, 0.8  # the support that an answer needs with both of those, and without


async def from_lines(inquiry: Inquiry, recipe: Recipe, hits: Sequence[Hit]) -> Answer:
    if not (readable := [hit for hit in hits if reader.can_read(hit.passage.text)]):
        return _quoted(inquiry, [hit for hit in hits[:1] if hit.score > RELEVANT])
    readable = _fullest(readable)
    before = accumulate((len(hit.passage.text.encode()) for hit in readable[:-1]), initial=0)
    hits = [hit for hit, size in zip(readable, before, strict=True) if size < _READ_BYTES]
    return await (_choose(inquiry, hits) if inquiry.question.options else _write(inquiry, recipe, hits))


async def sum_up(inquiry: Inquiry, recipe: Recipe, hits: Sequence[Hit], on_token: OnToken) -> Answer:
    if not reader.can_read(" ".join(hit.passage.text for hit in hits)):
        return _quoted(inquiry, hits)
    chat, lines = inquiry.models.reader(inquiry.query.video_id), lines_in(inquiry, hits)
    question = await inquiry.readable()
    if options := inquiry.question.options:
        return chosen(inquiry, await reader.choose(chat, question, lines, options), lines)
    is_backed = partial(_is_backed, question, lines)
    text = await reader.sum_up(chat, question, lines, recipe.style, is_backed, on_token)
    return Answer(text, None, True, lines) if text else _quoted(inquiry, hits)


def _fullest(hits: Sequence[Hit]) -> list[Hit]:
    """A screen that goes on to show more, as a terminal does, gives its place to the later one."""
    kept: list[Hit] = []
    for hit in hits:
        if earlier := [
            n for n, other in enumerate(kept) if wording.repeats(other.passage.text, hit.passage.text)
        ]:
            kept[earlier[0]] = hit._replace(score=kept[earlier[0]].score)
        else:
            kept.append(hit)
    return kept


async def _write(inquiry: Inquiry, recipe: Recipe, hits: Sequence[Hit]) -> Answer:
    chat, question = inquiry.models.reader(inquiry.query.video_id), await _asked(inquiry)
    text = await reader.answer(chat, question, lines := lines_in(inquiry, hits), recipe.style)
    if not (text and _is_backed(question, lines, text)):
        return declined(inquiry)
    hit = await _source_of(inquiry, question, text, hits)
    news = wording.news_in(text, question)
    source = sorted(lines_in(inquiry, [hit]), key=lambda line: -wording.share_backed(news, line.text or ""))
    is_own = wording.share_backed(news, hit.passage.text) >= _OWN_WORDS
    is_likely = is_own and await reader.bearing(chat, source, question) >= _CONCEIVABLE
    # The reader doubts many right answers, so it is not asked about a relevant passage's own words.
    is_plain = is_likely and hit.score > RELEVANT
    if is_plain or await reader.support(chat, source, text) >= (_LIKELY if is_likely else _SURE):
        return Answer(text, None, True, source)
    return declined(inquiry)


async def _source_of(inquiry: Inquiry, question: str, answer: str, hits: Sequence[Hit]) -> Hit:
    """Of those that it may come from, the one that the ranker matches best with it."""
    candidates = [hits[n] for n in wording.sources_of(answer, question, [hit.passage.text for hit in hits])]
    pairs = [(f"{question} {answer}", hit.passage.text) for hit in candidates]
    return candidates[int(np.argmax(await inquiry.models.embed_texts("ranker", pairs)))]


async def _asked(inquiry: Inquiry) -> str:
    """Without the time that the lines were chosen by, which they do not show."""
    question = await inquiry.readable()
    return without_times(question) if inquiry.clues.only_times else question


async def _choose(inquiry: Inquiry, hits: Sequence[Hit]) -> Answer:
    chat, question = inquiry.models.reader(inquiry.query.video_id), await _asked(inquiry)
    choice = await reader.choose(chat, question, lines_in(inquiry, hits), inquiry.question.options)
    source = lines_in(inquiry, [max(hits, key=lambda hit: hit.backs[choice] if hit.backs else 0)])
    option = inquiry.question.options[choice]
    found = (
        not wording.declines(option) and await reader.support(chat, source, f"{question} {option}") >= _LIKELY
    )
    return chosen(inquiry, choice, source if found else [])


def _quoted(inquiry: Inquiry, hits: Sequence[Hit]) -> Answer:
    """Where the reader cannot read the lines, or sums them up with something that they do not hold."""
    if not (lines := lines_in(inquiry, hits)):
        return declined(inquiry)
    if inquiry.question.options:
        return chosen(inquiry, int(np.argmax(hits[0].backs or [0])), lines if hits[0].backs else [])
    quotations = (f"{whole_clock(hit.passage.start_s)} “{hit.passage.text}”" for hit in hits)
    return Answer("\n".join(quotations), None, True, lines)


def _is_backed(question: str, lines: Sequence[Evidence], sentence: str) -> bool:
    known = " ".join([question, *(line.text or "" for line in lines)])
    return not wording.declines(sentence) and wording.is_backed(sentence, known, wholly=False)
