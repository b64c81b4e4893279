"""An answer from a search's hits: the videos that they lie in are asked, the likeliest first."""

from collections.abc import Awaitable, Callable

from digvideo.wire.errors import VideoNotFound
from digvideo.wire.replies import Hit, Hits, Result

NONE_HOLDS_IT = "No video holds the answer."
_MOST_VIDEOS = 3
_WORTH_ASKING = 0.1  # the score of a video's best hit
_RIVAL = 0.9  # of the score of the first video that answers: the question may as well mean this one


async def answer_across(found: Hits, ask: Callable[[Hit], Awaitable[Result]]) -> Hits:
    answers: dict[Hit, Result] = {}
    gone = None
    for hit in _best_of_each_video(found.hits)[:_MOST_VIDEOS]:
        if hit.score < max([_WORTH_ASKING, *(_RIVAL * other.score for other in answers)]):
            break
        try:
            if (result := await ask(hit)).found:
                answers[hit] = result
        except VideoNotFound as error:  # its file has gone, but another may hold the answer
            gone = error
    if gone and not answers:
        raise gone
    citations = [
        Hit(**dict(cited), name=hit.name, score=hit.score)
        for hit, result in answers.items()
        for cited in result.citations
    ]
    return found.model_copy(
        update={"answer": _joined(answers), "found": bool(answers), "citations": citations}
    )


def _best_of_each_video(hits: list[Hit]) -> list[Hit]:
    best: dict[str, Hit] = {}
    for hit in hits:
        best.setdefault(hit.video_id, hit)
    return list(best.values())


def _joined(answers: dict[Hit, Result]) -> str:
    if len(texts := {result.answer for result in answers.values()}) > 1:
        return "\n".join(f"{hit.name}: {result.answer}" for hit, result in answers.items())
    return next(iter(texts), NONE_HOLDS_IT)
