"""`ground` against the real models: with parts of our own, and with a watch on what the LMM is sent."""

import asyncio
import json
from dataclasses import replace

import numpy as np
import pytest

from digvideo.wire.replies import Query
from digvideo.wire.requests import Question
from digvideo_server.indexing.track import Track
from digvideo_server.method.sample import Scenes
from digvideo_server.models.tensors import text
from digvideo_server.pipeline.ground import ground
from digvideo_server.pipeline.methods import recipe_for
from digvideo_server.pipeline.recipe import Inquiry, Sampled, Scored
from serving import SAUCER


@pytest.fixture
def ask(demo, demo_file, stored):
    def run(models, recipe=None, **settings):
        question = Question(question=SAUCER, options=("Blue", "Red"))
        fields = {"answer": True, "progress": False, "query_type": "localized", "classify_s": 0}
        query = Query(video_id=demo.video_id, question=question, settings=settings, **fields)
        inquiry = Inquiry(query, stored(demo_file), models, lambda *_: None)
        return asyncio.run(ground(inquiry, recipe or recipe_for(settings, models.profile), lambda _: None))

    return run


def test_a_new_track_retriever_and_sampler_need_no_change_to_ground(ask, models_with):
    made = []

    class Minutes(Track[np.ndarray]):
        def modules(self):
            return []

        async def make(self, job):
            made.append(job.file.timeline.duration_s)
            return {"edges_s": np.arange(0, made[-1] + 1, 60)}

        def open(self, folder, arrays):
            return arrays["edges_s"]

    class LastMinute:
        track = Minutes()

        async def retrieve(self, inquiry, edges_s):
            stretches = Scenes(inquiry.timeline.shown_s, edges_s, edges_s[:-1] + 22)
            return Scored(stretches, np.empty((0, 2)), np.array([0, 100]), np.array([1]))

    def sampler(inquiry, evidence, budget):
        stretches, *_, selected = evidence["minutes"]
        return Sampled(stretches.r_frames_s[selected], stretches.edges_s[None, 1:])

    models = models_with()
    recipe = replace(recipe_for({}, models.profile), retrievers={"minutes": LastMinute()}, sampler=sampler)
    results = [ask(models, recipe) for _ in range(2)]
    assert [(result.frames_s, result.answer) for result in results] == [([82], "Red")] * 2
    assert made == [120]


@pytest.mark.parametrize(("given", "scale", "in_full"), [({}, 1 / 2, 1), ({"shortlist": 2}, 3 / 4, 0)])
def test_an_answer_sees_its_moment_in_full_whatever_the_rewards_glanced_at(
    ask, models_with, infer, settings, given, scale, in_full
):
    if settings:
        pytest.skip("vLLM takes no glances")
    glances = []

    async def watched(model, inputs, **options):
        if model == "lmm":
            glances.append(json.loads(text(inputs["sampling_parameters"]))["extra_args"]["glances"])
        return await infer(model, inputs, **options)

    result = ask(models_with(watched), frames=4, **given)
    *rewards, _is_there, answer = glances
    assert [glance for glance in rewards if glance] == [{"0": scale}] * (len(rewards) - in_full)
    assert answer == {str(n): scale for n, time_s in enumerate(result.frames_s) if not 79.5 < time_s < 84}
    assert 0 < len(answer) < len(result.frames_s)
    assert result.answer == "Red"
