"""A follow-up is made into a question that stands alone, so that no later stage knows of conversations.

`divide` names the things that it points to. `ground`, which has the video, finds the moment.
"""

from collections.abc import Sequence

import numpy as np

from digvideo.wire.errors import InvalidRequest
from digvideo.wire.replies import Query
from digvideo.wire.requests import Question, Turn
from digvideo.wire.settings import Settings
from digvideo_server.core.arrays import Floats
from digvideo_server.indexing.track import load_or_make
from digvideo_server.method import wording
from digvideo_server.method.follow_ups import points_back, read_relative
from digvideo_server.models import reader
from digvideo_server.models.served import Models
from digvideo_server.pipeline.divide import Divide
from digvideo_server.pipeline.ground import ground
from digvideo_server.pipeline.methods import recipe_for
from digvideo_server.pipeline.recipe import Inquiry

_READ_TURNS, _FOLLOWED_TURNS = 3, 20
_MOST_LETTERS = 400  # of an earlier turn's question, and of its answer


async def with_its_things(
    question: Question, history: Sequence[Turn], models: Models, video_id: str
) -> Question:
    if not history:
        return question
    relative = read_relative(text := question.question)
    if not points_back(relative.rest if relative else text) or (relative and relative.adjacent):
        return question
    chat, turns = models.reader(video_id), history[-_READ_TURNS:]
    if relative:  # the model would put "that" in its own words
        rest = await reader.stand_alone(chat, turns, f"{relative.rest}?")
        return _reworded(
            question, f"{rest.rstrip('?')} {['meanwhile', 'after that', 'before that'][relative.side]}?"
        )
    return _reworded(question, await reader.stand_alone(chat, turns, text))


async def anchors(
    question: Question, history: Sequence[Turn], divide: Divide, settings: Settings
) -> list[Turn]:
    """The turns that "after that" can lead back to; none if the question has no such words."""
    if not (history and read_relative(question.question)):
        return []
    found: list[Turn] = []
    for turn in reversed(history[-_FOLLOWED_TURNS:]):
        if turn.at_s is None and wording.declines(turn.answer):
            continue
        if turn.at_s is None and read_relative(turn.question):
            found.append(turn)
        elif (
            turn.at_s is not None
            or (await divide.classify(turn.question, settings)).query_type == "localized"
        ):
            return [turn, *reversed(found)]
    raise InvalidRequest(
        "question: no earlier answer rests on a moment for it to follow; name a time or a thing"
    )


async def at_its_moment(inquiry: Inquiry) -> Inquiry:
    query = inquiry.query
    if not (query.anchors and (relative := read_relative(query.question.question))):
        return inquiry
    edges_s, (first, *later) = await _edges_s(inquiry), query.anchors
    at_s = first.at_s if first.at_s is not None else await _found_again(inquiry, first.question, first.answer)
    for turn in later:
        step = read_relative(turn.question)
        assert step
        if step.adjacent:
            at_s = float(np.mean(step.span_s(at_s, edges_s)))
        else:
            at_s = await _found_again(inquiry, step.at(at_s, edges_s), turn.answer)
    return _asking(inquiry, question=_reworded(query.question, relative.at(at_s, edges_s)))


async def _edges_s(inquiry: Inquiry) -> Floats:
    scenes = recipe_for(inquiry.query.settings, inquiry.models.profile).retrievers.get("scenes")
    if not scenes:
        return np.empty(0)
    return np.asarray(
        (await load_or_make(scenes.track, inquiry.video, inquiry.models, inquiry.report)).edges_s
    )


async def _found_again(inquiry: Inquiry, question: str, answer: str) -> float:
    earlier = Question(question=f"{question[:_MOST_LETTERS]} {answer[:_MOST_LETTERS]}".strip() or "?")
    asked = _asking(inquiry, question=earlier, answer=False, query_type="localized", worded=None)
    found = await ground(asked, recipe_for(asked.query.settings, asked.models.profile), lambda _: None)
    return found.evidence[0].middle_s


def _asking(inquiry: Inquiry, **fields: object) -> Inquiry:
    query: Query = inquiry.query.model_copy(update=fields)
    return Inquiry(query, inquiry.video, inquiry.models, inquiry.report)


def _reworded(question: Question, text: str) -> Question:
    return Question.checked({"question": text, "options": question.options})
