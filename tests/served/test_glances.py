"""Pictures that matter little are encoded coarsely, which only the local engine can do."""

import asyncio

import pytest

from digvideo_server.calls.lmm import Lmm
from digvideo_server.glance import Glance
from serving import IS_IT_A_CAT, SAUCER


@pytest.fixture(autouse=True)
def _local_only(settings):
    if settings:
        pytest.skip("the a100 profile takes no glances")


def test_a_glance_sees_the_same_thing_but_is_never_mistaken_for_a_close_look(client, demo, infer, config):
    lmm, (cat, coffee) = Lmm(infer, config, "lmm"), client.frames(demo, [62, 82])

    def p_yes(picture):
        return asyncio.run(lmm.weigh_words(IS_IT_A_CAT, [picture], ["Yes", "No"]))[0]

    assert p_yes(Glance(cat.jpeg)) > 0.8 > 0.5 > p_yes(Glance(coffee.jpeg))
    assert p_yes(Glance(cat.jpeg)) != p_yes(cat.jpeg)


@pytest.mark.parametrize(
    ("previews", "shortlist", "decoded"),
    [(True, None, 1), (False, None, 2), (True, 0, 7)],
    ids=["the best match", "an index without previews", "a shortlist that was set"],
)
def test_which_r_frames_are_decoded_in_full(client, server, make_video, previews, shortlist, decoded):
    shots = [("brick", 3), ("coffee", 3), ("grass", 3), ("moon", 3), ("rocket", 3), ("chelsea", 3)]
    video = client.add(make_video(*shots, ("astronaut", 3 + decoded / 10)))  # a new video each time
    (index,) = (server.data_dir / "videos" / video.video_id / "indexes").iterdir()
    if not previews:
        (index / "previews.zip").unlink()
    scenes = client.select(video, SAUCER, shortlist=shortlist).scenes
    assert max(scenes, key=lambda scene: scene.reward or 0) == scenes[1]
    assert len(list(index.glob("*.jpg"))) == decoded
