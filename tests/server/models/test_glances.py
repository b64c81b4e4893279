"""Pictures that matter little are encoded coarsely, which only the local engine can do."""

import asyncio
import json

import pytest

from digvideo.wire import Query, Question, Settings
from digvideo_server.calls.lmm import Lmm
from digvideo_server.calls.tensors import text
from digvideo_server.glance import CLOSE_GLANCE, QUICK_GLANCE, Glance
from digvideo_server.ground import Ground, Grounding
from serving import IS_IT_A_CAT, SAUCER


@pytest.fixture(autouse=True)
def _local_only(settings):
    if settings:
        pytest.skip("the a100 profile takes no glances")


def test_a_glance_sees_the_same_thing_but_is_never_mistaken_for_a_close_look(demo_frames, infer, config):
    lmm, (cat, coffee) = Lmm(infer, config, "lmm"), demo_frames(62, 82)

    def p_yes(picture):
        return asyncio.run(lmm.weigh_words(IS_IT_A_CAT, [picture], ["Yes", "No"]))[0]

    cats = [p_yes(Glance(cat.jpeg, scale)) for scale in (QUICK_GLANCE, CLOSE_GLANCE)]
    assert min(cats) > 0.8 > 0.5 > p_yes(Glance(coffee.jpeg, QUICK_GLANCE))
    assert len({*cats, p_yes(cat.jpeg)}) == 3


@pytest.mark.parametrize(("shortlist", "scale", "in_full"), [(None, QUICK_GLANCE, 1), (0, CLOSE_GLANCE, 0)])
def test_an_answer_sees_its_moment_in_full_whatever_the_rewards_glanced_at(
    demo, config, infer, shortlist, scale, in_full
):
    glances = []

    async def watched(model, inputs, **options):
        if model == "lmm":
            sampling = json.loads(text(inputs["sampling_parameters"]))
            glances.append(sampling.get("extra_args", {"glances": {}})["glances"])
        return await infer(model, inputs, **options)

    query = Query(
        video_id=demo.video_id,
        question=Question(question=SAUCER, options=("Blue", "Red")),
        settings=Settings(shortlist=shortlist),
        answer=True,
        progress=False,
        query_type="localized",
        classify_s=0,
    )
    ground = Ground(watched, config)
    grounding = Grounding(ground, ground.store.open(demo.video_id), query, lambda *_: None)
    result = asyncio.run(grounding.ask(lambda _: None))
    *rewards, answer = glances
    assert [glance for glance in rewards if glance] == [{"0": scale}] * (len(rewards) - in_full)
    assert answer == {str(n): scale for n, time_s in enumerate(result.frames_s) if not 79.5 < time_s < 84}
    assert result.answer == "Red"
