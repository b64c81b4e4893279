"""Which videos a search's answer comes from."""

import asyncio

import pytest

from digvideo.wire.errors import VideoNotFound
from digvideo.wire.replies import Evidence, Hit, Hits, Result
from digvideo_server.pipeline.across import NONE_HOLDS_IT, answer_across


def answered(kind="frame", **videos):
    """Each video has a score, and an answer or None. Gives the outcome, and the videos that were asked."""

    async def ask(hit):
        asked.append(hit.name)
        if isinstance(answer := videos[hit.name][1], Exception):
            raise answer
        cited = Evidence(kind="frame", video_id=hit.video_id, start_s=7, end_s=7)
        return Result.model_construct(answer=answer, found=bool(answer), citations=[cited])

    frame, asked = {"kind": kind, "start_s": 0, "end_s": 0}, []
    hits = [Hit(**frame, video_id=name, name=name, score=score) for name, (score, _) in videos.items()]
    found = asyncio.run(answer_across(Hits(hits=[hits[0], *hits]), ask))
    return found.answer, [one.name for one in found.citations], "".join(asked)


def test_the_first_video_that_holds_the_answer_gives_it():
    assert answered(a=(0.995, None), b=(0.99, "Red."), c=(0.96, "Blue.")) == ("Red.", ["b"], "ab")


def test_videos_that_match_equally_well_each_have_their_say():
    assert answered(a=(0.9, "Red."), b=(0.89, "Blue.")) == ("a: Red.\nb: Blue.", ["a", "b"], "ab")
    assert answered(a=(0.9, "Red."), b=(0.89, "Red.")) == ("Red.", ["a", "b"], "ab")


def test_an_unlikely_video_is_not_asked():
    assert answered(a=(0.8, None), b=(0.6, "Red.")) == (NONE_HOLDS_IT, [], "a")


def test_a_video_that_was_found_by_its_words_cannot_answer_from_frames_alone():
    assert answered("speech", a=(0.6, "Red.")) == (NONE_HOLDS_IT, [], "a")


def test_a_file_that_has_gone_is_an_error_only_if_no_other_answers():
    assert answered(a=(0.9, VideoNotFound("gone")), b=(0.7, "Red."))[0] == "Red."
    with pytest.raises(VideoNotFound):
        answered(a=(0.9, VideoNotFound("gone")), b=(0.7, None))
