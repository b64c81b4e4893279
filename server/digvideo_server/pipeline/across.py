"""An answer from a search's hits: the videos that they lie in are asked, the likeliest first."""

from collections.abc import Awaitable, Callable

from digvideo.wire.errors import VideoNotFound
from digvideo.wire.replies import Hit, Hits, Result
from digvideo_server.method.hits import halved

NONE_HOLDS_IT = "No video holds the answer."
_MOST_VIDEOS = 3
# The least score of a hit whose video is asked. In a library, some frame is a little like anything.
_WORTH_ASKING = {"frame": 0.7, "speech": 0.1, "text": 0.1}


async def answer_across(found: Hits, ask: Callable[[Hit], Awaitable[Result]]) -> Hits:
    answers: dict[Hit, Result] = {}
    gone, worthy = None, [hit for hit in found.hits if hit.score >= _WORTH_ASKING[hit.kind]]
    seen = {hit.video_id for hit in worthy if hit.kind == "frame"}
    for hit in _best_of_each_video(worthy)[:_MOST_VIDEOS]:
        if any(hit.score < halved(other.score) for other in answers):
            break  # or else the question may as well mean this video
        try:
            result = await ask(hit)
            if result.found and (hit.video_id in seen or any(cited.text for cited in result.citations)):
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
