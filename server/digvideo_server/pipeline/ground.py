"""The ensemble's second step: find the evidence that a question rests on, and answer from it."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import pairwise
from typing import Any, cast

from digvideo.wire.errors import InvalidRequest
from digvideo.wire.names import CUT_SHORT
from digvideo.wire.replies import Result, RewardedScene, Segment, Selection, Usage
from digvideo_server.core.telemetry import timed, trace
from digvideo_server.indexing.track import load_or_make
from digvideo_server.pipeline.evidence import evidence_of
from digvideo_server.pipeline.recipe import Answer, Found, Inquiry, OnToken, Recipe, Sampled, Scored
from digvideo_server.pipeline.samplers import on_samples


async def ground(inquiry: Inquiry, recipe: Recipe, on_token: OnToken) -> Selection:
    _check_budget(inquiry, recipe.frames)

    if recipe.excerpt and inquiry.clues.is_brief:
        found = await recipe.excerpt(inquiry)
    else:
        found = await _retrieved(inquiry, recipe)

    with timed("sample"):
        sampled = recipe.sampler(inquiry, found, recipe.frames)
        if recipe.kept_in:
            sampled = on_samples(inquiry, sampled, recipe.kept_in.fps)
    if not inquiry.query.answer:
        return Selection(**_grounds(inquiry, found, sampled))

    inquiry.report("answer", 0, 1)
    answer = await _streamed(partial(recipe.answerer, inquiry, recipe, sampled), on_token)
    return Result(**_grounds(inquiry, found, sampled), **answer._asdict())


async def _retrieved(inquiry: Inquiry, recipe: Recipe) -> Found:
    found = {}
    for name, retriever in recipe.retrievers.items():
        with timed("index"):
            track = await load_or_make(retriever.track, inquiry.video, inquiry.models, inquiry.report)
        found[name] = await retriever.retrieve(inquiry, track)
    return cast(Found, found)


async def _streamed(answerer: Callable[[OnToken], Awaitable[Answer]], on_token: OnToken) -> Answer:
    """An answerer sends only what an LMM writes. Any other text goes in one piece."""

    def send(text: str) -> None:
        sent.append(text)
        on_token(text)

    sent: list[str] = []
    if rest := (answer := await answerer(send)).answer.removeprefix("".join(sent)):
        on_token(rest)
    return answer._replace(ran_out=answer.ran_out or answer.answer.endswith(CUT_SHORT))


def _check_budget(inquiry: Inquiry, frames: int) -> None:
    most = inquiry.models.profile.max_answer_frames
    if inquiry.query.answer and min(frames, len(inquiry.timeline.shown_s)) > most:
        raise InvalidRequest(f"frames: the answering model takes at most {most} (got {frames})")


def _grounds(inquiry: Inquiry, found: Found, sampled: Sampled) -> dict[str, Any]:
    """The fields of a `Selection`."""
    query = inquiry.query
    return query.question.model_dump() | {
        "request_id": trace().request_id,
        "video_id": query.video_id,
        "duration_s": inquiry.timeline.duration_s,
        "query_type": query.query_type,
        "frames_s": sampled.frames_s.tolist(),
        "evidence": evidence_of(inquiry, sampled),
        "segments": [Segment(start_s=start_s, end_s=end_s) for start_s, end_s in sampled.segments_s],
        "scenes": _rewarded(found["scenes"]) if "scenes" in found else [],
        "timings_s": {"classify": query.classify_s} | trace().timings_s,
        "usage": Usage(**Counter(dict(query.usage)) + trace().usage),
        "unreadable": inquiry.video.file.unreadable(),
    }


def _rewarded(found: Scored) -> list[RewardedScene]:
    rewards = [None if math.isnan(score) else score for score in found.scores]
    rows = zip(pairwise(found.stretches.edges_s), found.stretches.r_frames_s, rewards, strict=True)
    return [RewardedScene(start_s=a, end_s=b, frame_s=at_s, reward=reward) for (a, b), at_s, reward in rows]
