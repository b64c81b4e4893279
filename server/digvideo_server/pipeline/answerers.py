"""Ways for an LMM to answer from the evidence."""

from collections.abc import Sequence
from functools import partial
from string import ascii_uppercase

from digvideo.wire.clock import clock
from digvideo.wire.replies import Evidence
from digvideo_server.core.telemetry import timed
from digvideo_server.indexing.track import load_if_made
from digvideo_server.method import wording
from digvideo_server.method.clues import asks_for_more
from digvideo_server.method.times import read_times
from digvideo_server.models.answerer import answer
from digvideo_server.models.chat import ChatModel, Picture, chance_of_yes, prompt
from digvideo_server.models.sentences import write_sentences
from digvideo_server.pipeline.evidence import evidence_of, frames_in
from digvideo_server.pipeline.recipe import Answer, Inquiry, OnToken, Recipe, Sampled

NOT_FOUND = "The video does not say."
MOST_CITATIONS = 3
_CITED_FROM = 0.3  # of an answer's words, in a line


async def plainly(inquiry: Inquiry, recipe: Recipe, sampled: Sampled, on_token: OnToken) -> Answer:
    """As the paper does: whatever the LMM says of the frames."""
    chat, pictures = await look(inquiry, recipe, sampled)
    with timed("answer"):
        (text, ran_out), choice = await answer(
            chat, inquiry.question, sampled.frames_s, pictures, recipe.style, on_token
        )
    return Answer(text, choice, True, frames_in(inquiry, sampled.frames_s.tolist()), ran_out)


async def by_reading(inquiry: Inquiry, recipe: Recipe, sampled: Sampled, on_token: OnToken) -> Answer:
    """For an LMM that can read the lines, and tell when they and the frames do not hold the answer."""
    if inquiry.clues.outside:
        return declined(inquiry)
    (chat, pictures), evidence = await look(inquiry, recipe, sampled), evidence_of(inquiry, sampled)
    lines = sorted((one for one in evidence if one.text), key=lambda line: line.start_s)
    options, times = inquiry.question.options, list(map(whole_clock, sampled.frames_s))
    asked = partial(
        prompt,
        "answer_from_evidence",
        pictures,
        **dict(inquiry.question),
        times=times,
        lines=[(whole_clock(line.start_s), line) for line in lines],
        brief=sentences_for(inquiry),
        not_found=NOT_FOUND,
    )
    with timed("answer"):
        if options:
            choice = await chat.pick(asked(checks=False), ascii_uppercase[: len(options)])
            found = await chance_of_yes(chat, asked(checks=True)) > 0.5 and not wording.declines(
                options[choice]
            )
            return chosen(inquiry, choice, _cited(options[choice], evidence) if found else [])
        text = await write_sentences(
            chat,
            asked(checks=False).in_style(recipe.style),
            recipe.style.max_tokens,
            sentences_for(inquiry),
            _says_something,
            on_token,
        )
    return Answer(text, None, True, _cited(text, evidence)) if text else declined(inquiry)


async def look(inquiry: Inquiry, recipe: Recipe, sampled: Sampled) -> tuple[ChatModel, list[Picture]]:
    chat = inquiry.models.answerer(inquiry.query.video_id)
    with timed("decode"):
        if recipe.kept_in and not inquiry.frames.index:
            inquiry.frames.index = load_if_made(recipe.kept_in, inquiry.video)
        return chat, await inquiry.frames.load(chat, sampled.frames_s, sampled.details, recipe.answer_pixels)


def chosen(inquiry: Inquiry, choice: int, citations: Sequence[Evidence]) -> Answer:
    """With nothing to cite, it is a guess."""
    return Answer(inquiry.question.options[choice], choice, bool(citations), citations)


def declined(inquiry: Inquiry) -> Answer:
    if options := inquiry.question.options:
        return chosen(inquiry, max(range(len(options)), key=lambda n: wording.declines(options[n])), [])
    length = f" It is {whole_clock(inquiry.timeline.duration_s)} long." * inquiry.clues.outside
    return Answer(NOT_FOUND + length, None, False, [])


def sentences_for(inquiry: Inquiry) -> int | None:
    return None if inquiry.query.query_type == "global" or asks_for_more(inquiry.question.question) else 2


def whole_clock(time_s: float) -> str:
    return clock(int(time_s)).removesuffix(".0")


def _says_something(sentence: str) -> bool:
    return not wording.declines(sentence)


def _cited(text: str, evidence: list[Evidence]) -> list[Evidence]:
    """The lines whose words it has, and what lies at the times that it names; or else the best there is."""
    shares = {one: wording.share_in(text, one.text) for one in evidence if one.text}
    quoted = sorted((one for one in shares if shares[one] >= _CITED_FROM), key=lambda one: -shares[one])
    spans_s = read_times(text, 0)[0]
    named = [one for one in evidence if any(start_s <= one.start_s < end_s + 1 for start_s, end_s in spans_s)]
    return list(dict.fromkeys([*quoted, *named] or evidence))[:MOST_CITATIONS]
