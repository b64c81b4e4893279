"""Stages of the pipeline against the real models, where a test must change a constant or inject a fault."""

import asyncio
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from transformers import AutoTokenizer

from digvideo import ServerError
from digvideo.wire import Question, Settings
from digvideo_server import indexing
from digvideo_server.calls.chat import Chat
from digvideo_server.calls.lmm import Lmm
from digvideo_server.calls.rewarder import Rewarder
from digvideo_server.calls.tensors import strings
from digvideo_server.checkup import Checkup
from digvideo_server.divide import Divide
from digvideo_server.recipes import recipe_for
from digvideo_server.store.videos import Store, StoredVideo


def test_a_cut_where_two_chunks_meet_is_found(register, config, infer, make_video, tmp_path, monkeypatch):
    # With 8 samples to a chunk, chunks meet at 4, 8 and 12 s: on the sample after a cut, or the one before.
    path = make_video(("rocket", 4), ("coffee", 4.2), ("brick", 3.5), ("chelsea", 4))
    stored = Store(config.data_dir).open(register(path))
    recipe = recipe_for(Settings(), config.profile).index

    async def index_with_chunks_of(samples):
        monkeypatch.setattr(indexing, "CHUNK_SAMPLES", samples)
        (tmp_path / str(samples) / "indexes").mkdir(parents=True)
        video = StoredVideo(stored.video, stored.file, tmp_path / str(samples))
        return (
            await indexing.Indexer(infer, video, recipe, lambda *_: None, config.profile).index()
        ).edges_s.tolist()

    async def index_all_ways():
        return [await index_with_chunks_of(samples) for samples in (8, 16, 96)]

    assert asyncio.run(index_all_ways()) == [[0, 3.8, 8.3, 11.8, 15.7]] * 3


@pytest.mark.parametrize("method", ["dig", "aks"])
def test_tries_that_fail_at_every_stage_give_the_index_of_one_that_does_not(
    register, config, infer, make_video, tmp_path, monkeypatch, method
):
    path = make_video(*[(name, 2) for name in ("rocket", "coffee", "brick", "chelsea", "grass", "coins")] * 2)
    stored = Store(config.data_dir).open(register(path))
    recipe, embedded = recipe_for(Settings(method=method), config.profile).index, Counter()
    monkeypatch.setattr(indexing, "_CHUNKS_IN_FLIGHT", 1)

    async def index(name, pieces):
        async def counted(model, inputs):
            embedded[name, model] += len(inputs["pixels"])
            return await infer(model, inputs)

        def report(*_):
            if not next(allowed, False):
                refuse()

        allowed = iter([True] * pieces)
        (tmp_path / name / "indexes").mkdir(parents=True, exist_ok=True)
        video = StoredVideo(stored.video, stored.file, tmp_path / name)
        made = await indexing.Indexer(counted, video, recipe, report, config.profile).index()
        return {name: array.tolist() for name, array in vars(made).items()}

    async def in_tries():
        for tries in range(1, 30):
            with suppress(ServerError):
                return await index("in tries", pieces=1), tries
        pytest.fail("it never finished")

    resumed, tries = asyncio.run(in_tries())
    assert resumed == asyncio.run(index("at once", pieces=99))
    assert tries > 6
    assert embedded["in tries", "siglip_image"] == embedded["at once", "siglip_image"]
    assert embedded["in tries", "dinov2"] <= embedded["at once", "dinov2"] + tries  # chunks share their ends


def test_the_doctor_fails_a_model_that_is_dead_or_wrong(config, infer):
    async def broken(model, *call, **options):
        output = refuse() if model == "lmm" else await infer(model, *call, **options)
        return {"vector": output["vector"] * np.nan} if model == "dinov2" else output

    checks = {check.name: check for check in asyncio.run(Checkup(broken, config).run()).checks}
    assert {name for name, check in checks.items() if not check.passed} == {"dinov2", "lmm"}
    assert checks["lmm"].detail == "the engine died"


def refuse():
    raise ServerError("the engine died")


@pytest.mark.parametrize(
    ("style", "fault"),
    [
        ("yes_no", refuse),
        ("yes_no", lambda: strings("null")),
        ("yes_no", lambda: strings("[{}]")),
        ("describe", refuse),
        ("describe", lambda: strings("rather good")),
    ],
)
def test_a_reward_that_fails_or_cannot_be_parsed_is_retried_and_then_an_error(
    demo_frames, config, infer, style, fault
):
    (frame,) = demo_frames(82)

    def score(faulty_calls):
        faults = [fault] * faulty_calls

        async def flaky(*call, **options):
            outputs = await infer(*call, **options)
            return outputs | dict.fromkeys(["text_output", "logprobs"], faults.pop()()) if faults else outputs

        question = Question(question="What colour is the saucer under the cup of coffee?")
        return asyncio.run(Rewarder(Lmm(flaky, config, "lmm"), style, question, 120).score(frame.jpeg, 82))

    assert score(faulty_calls=2) == pytest.approx(score(faulty_calls=0), abs=3)
    with pytest.raises(ServerError, match=r"the frame at 82.0 s failed 3 times"):
        score(faulty_calls=6)


@pytest.mark.parametrize("has_llm", [False, True])
def test_only_an_unclear_question_goes_to_the_classifier_llm(config, infer, monkeypatch, has_llm):
    profile, called = config.profile.model_copy(update={"llm_settles_unclear": has_llm}), []

    async def watched(model, *call, **options):
        called.append(model)
        return await infer(model, *call, **options)

    divide = Divide(watched, config.model_copy(update={"profile": profile}))
    assert asyncio.run(divide.classify("Summarise the video.", Settings())) == "global"
    assert "lmm" not in called
    monkeypatch.setattr("digvideo_server.method.classify.clear_verdict", lambda *_: None)
    verdict = asyncio.run(divide.classify("Summarise the video.", Settings()))
    assert called.count("lmm") == has_llm
    assert has_llm or verdict == "localized"


def test_prompts_are_what_transformers_makes_of_the_chat_template(config):
    prompt = Chat(config.export_dir("lmm")).prompt(
        "reward_yes_no", question="Why?", options=(), time_s=1, duration_s=9
    )
    text = prompt[prompt.index("Frame at") : prompt.index("<end_of_utterance>")]
    messages = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}]
    tokenizer = AutoTokenizer.from_pretrained(config.export_dir("lmm"))
    assert prompt == tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)


def test_an_embedding_does_not_depend_on_its_batch(responses):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 224, 224, 3), np.uint8)
    pixels[1:] //= 8
    (together,), (alone,) = (
        responses("dinov2", {"pixels": pixels}),
        responses("dinov2", {"pixels": pixels[1:2]}),
    )
    np.testing.assert_array_equal(together["vector"][1], alone["vector"][0])
