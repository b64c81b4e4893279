"""The answerer for an LMM that reads poorly: the reader has the lines, and it has only what is seen."""

from string import ascii_uppercase

import numpy as np

from digvideo_server.core.telemetry import timed
from digvideo_server.method import clues, presence, wording
from digvideo_server.models.chat import chance_of_yes, prompt
from digvideo_server.models.sentences import write_sentences
from digvideo_server.pipeline.answerers import MOST_CITATIONS, chosen, declined, look, sentences_for
from digvideo_server.pipeline.evidence import CLEARLY_RELEVANT, RELEVANT, frames_in
from digvideo_server.pipeline.from_lines import from_lines, sum_up
from digvideo_server.pipeline.recipe import Answer, Inquiry, OnToken, Recipe, Sampled
from digvideo_server.pipeline.when import when

_LEAST_TO_SUM_UP = 3  # lines
_GUESSES_BELOW = 1 / 8  # the chance of the likeliest token


async def reader_first(inquiry: Inquiry, recipe: Recipe, sampled: Sampled, on_token: OnToken) -> Answer:
    if inquiry.clues.outside:
        return declined(inquiry)
    with timed("answer"):
        answer = await _without_the_lmm(inquiry, recipe, sampled, on_token)
    if answer and not any(one.kind == "frame" for one in answer.citations):
        return answer
    if await _shows_its_subject(inquiry, recipe, sampled):
        answer = answer or await _from_frames(inquiry, recipe, sampled, on_token)
        may_be_written = inquiry.query.worded is False and any(hit.score > RELEVANT for hit in sampled.hits)
        if answer.found or not may_be_written:
            return answer
        with timed("answer"):
            return await from_lines(inquiry, recipe, sampled.hits)
    if inquiry.question.options and not any(map(wording.declines, inquiry.question.options)):
        guess = answer or await _from_frames(inquiry, recipe, sampled, on_token)
        return guess._replace(found=False, citations=[])
    return declined(inquiry)


async def _without_the_lmm(
    inquiry: Inquiry, recipe: Recipe, sampled: Sampled, on_token: OnToken
) -> Answer | None:
    question, hits, worded = inquiry.question.question, sampled.hits, inquiry.query.worded
    looks = "scenes" in recipe.retrievers or inquiry.query.query_type == "global"
    best = max((hit.score for hit in hits), default=RELEVANT)
    if inquiry.query.query_type == "global":
        if len(hits) < _LEAST_TO_SUM_UP:
            return None
        english = (await inquiry.in_english()).question
        is_particular = best > CLEARLY_RELEVANT / 2 and not clues.asks_for_more(english)
        if not is_particular and clues.asks_for_a_summary(english):
            return await sum_up(inquiry, recipe, hits, on_token)
    if clues.asks_when(question) and (answer := when(inquiry, sampled)):
        return answer
    if worded is False and best <= CLEARLY_RELEVANT and looks:
        return None
    answer = await from_lines(inquiry, recipe, hits)
    is_unread = "scenes" in recipe.retrievers and "text" not in recipe.retrievers
    is_at_a_time = inquiry.clues.only_times and not clues.asks_what_is_said(question)
    may_be_seen = not worded or is_unread or is_at_a_time or (inquiry.question.options and not hits)
    return answer if answer.found or not may_be_seen else None


async def _shows_its_subject(inquiry: Inquiry, recipe: Recipe, sampled: Sampled) -> bool:
    """Where the question names a place in the video, it need not resemble what is there."""
    if not sampled.closest or inquiry.clues.places_s:
        return True
    if not (subject := presence.subject_of((await inquiry.in_english()).question)):
        return True
    (time_s, similarity), chat = sampled.closest, inquiry.models.answerer(inquiry.query.video_id)
    with timed("answer"):
        pictures = await inquiry.frames.load(chat, np.array([time_s]), None, recipe.answer_pixels)
        p_yes = await chance_of_yes(chat, prompt("is_there", pictures, subject=subject))
    return p_yes >= recipe.least_yes and presence.is_there(p_yes, similarity)


async def _from_frames(inquiry: Inquiry, recipe: Recipe, sampled: Sampled, on_token: OnToken) -> Answer:
    def is_backed(sentence: str) -> bool:
        known = " ".join([question, *(hit.passage.text for hit in sampled.hits)])
        wholly = bool(inquiry.query.worded) and inquiry.query.query_type == "localized"
        return "text" not in recipe.retrievers or wording.is_backed(sentence, known, wholly)

    (chat, pictures), question = await look(inquiry, recipe, sampled), (await inquiry.in_english()).question
    frames = frames_in(inquiry, sampled.ranked_s[:MOST_CITATIONS] or sampled.frames_s.tolist())
    # Offered a way out, a small model takes it at random.
    options = [o for o in inquiry.question.options if not wording.declines(o)] or inquiry.question.options
    asked = prompt("answer", pictures, question=question, options=options, frames_s=sampled.frames_s)
    with timed("answer"):
        if options:
            choice = await chat.pick(asked, ascii_uppercase[: len(options)])
            return chosen(inquiry, inquiry.question.options.index(options[choice]), frames)
        most = sentences_for(inquiry)
        # A description, or what is shown at some time, can be put in many ways that are all right.
        least = _GUESSES_BELOW if most and presence.subject_of(question) else 0
        text = await write_sentences(
            chat, asked.in_style(recipe.style), recipe.style.max_tokens, most, is_backed, on_token, least
        )
    return Answer(text, None, True, frames) if text else declined(inquiry)
