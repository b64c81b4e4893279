import pytest

from digvideo import InvalidRequest
from digvideo_server.deploy.a100 import check_gpus
from digvideo_server.deploy.gpus import Gpu
from digvideo_server.pipeline.methods import recipe_for


def test_the_one_gpu_example_is_the_defaults_however_it_is_saved(plan_for):
    assert plan_for("one-a100.toml") == plan_for("") == plan_for("\ufeffframes = 32\r\n")


@pytest.mark.parametrize(("gib", "share", "videos"), [(40, 0.65, 5), (80, 0.825, 34)])
def test_vllm_leaves_room_for_the_encoders_and_decoders(plan_for, gib, share, videos):
    plan = plan_for("one-a100.toml", gib)
    assert plan.engines["lmm"].arguments["gpu_memory_utilization"] == share
    assert (plan.profile.videos_at_once, plan.profile.max_answer_frames) == (videos, 387)


def test_eight_replicas_get_a_gpu_each_and_more_of_those_without_encoders(plan_for):
    engines = plan_for("eight-a100.toml", 40).engines
    assert {name: engine.gpus for name, engine in engines.items()} == {f"lmm_{n}": [n] for n in range(8)}
    assert [engine.arguments["gpu_memory_utilization"] for engine in engines.values()] == [0.65] * 2 + [
        0.925
    ] * 6


def test_vllm_loads_the_commit_that_our_tokenizer_comes_from(plan_for, example):
    for settings in (example, f'lmm.engine.revision = "{"1" * 40}"'):
        plan = plan_for(settings)
        for name, engine in plan.engines.items():
            commit = plan.profile.weights[name.partition("_")[0]].revision
            assert (engine.arguments["revision"], engine.arguments["tokenizer_revision"]) == (commit, commit)
            assert len(commit) == 40


@pytest.mark.parametrize("example", ["paper-7b.toml", "paper-32b.toml"])
def test_the_papers_models_take_its_256_frames(plan_for, example):
    plan = plan_for(example)
    assert plan.profile.max_answer_frames >= 256
    assert plan.engines["lmm_0"].arguments["limit_mm_per_prompt"]["video"]["count"] >= 128


def test_frames_that_are_not_paired_take_more_of_the_context(plan_for):
    profile = plan_for("pair_frames = false").profile
    assert (profile.pairs_frames, profile.max_answer_frames) == (False, 228)


def test_the_papers_longest_setting_fits(plan_for):
    plan = plan_for("paper-qwen3-768.toml")
    assert plan.profile.max_answer_frames >= plan.profile.frames == 768
    assert (plan.profile.classifier, plan.engines["classifier"].gpus) == ("classifier", [0, 1, 2, 3])


def test_a_budget_that_cannot_fit_is_refused_with_the_figures_that_would(plan_for):
    with pytest.raises(InvalidRequest, match=r"but 387 would; or set lmm.context_tokens = 33824"):
        plan_for("frames = 400")
    assert plan_for("frames = 387").profile.frames == 387
    assert plan_for("frames = 400\nlmm.context_tokens = 33824").profile.max_answer_frames == 400


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("frames = ", "settings.toml: Invalid value"),
        ("fames = 8", "fames: Extra inputs"),
        ('encoder_runtime = "trt"', "'tensorrt', 'onnxruntime' or 'cpu'"),
        ('lmm_runtime = "local"\nlmm.gpus = [0]', "lmm.gpus: the local engine takes only model"),
        ("lmm.replicas = 2", "is 2, but gpus lists 1"),
        ("[reward]\ngpus = [0]", "GPU 0 is listed twice"),
        ('lmm.model = "Qwen/Qwen3-Next-80B-A3B-Instruct"', "takes no images"),
        ('lmm.model = "Qwen/Qwen2.5-VL-32B-Instruct"', "62 GiB of weights leave 0 tokens"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(plan_for, settings, message):
    with pytest.raises(InvalidRequest, match=message):
        plan_for(settings, gib=40)


def test_a_gpu_that_is_not_there_is_refused(plan_for):
    with pytest.raises(InvalidRequest, match="use GPU 7, but there are only 4"):
        check_gpus(plan_for("eight-a100.toml").settings, [Gpu("A100", 1)] * 4)


@pytest.mark.parametrize(
    ("in_the_file", "asked", "stops"),
    [("", {}, True), ("shortlist = 256", {}, False), ("", {"shortlist": 40}, False)],
)
def test_scoring_stops_early_unless_a_shortlist_is_set(plan_for, in_the_file, asked, stops):
    profile = plan_for(in_the_file).profile
    assert recipe_for(asked, profile).retrievers["scenes"].stops_early == stops
    assert not recipe_for({"method": "paper"}, profile).retrievers["scenes"].stops_early
