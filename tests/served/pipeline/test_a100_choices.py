"""What the a100 profile does differently, with the small local LMM in vLLM's place and no GPU."""

import re

import pytest

from digvideo import Client, local_server
from serving import SAUCER, get

SETTINGS = """
frames = 3
shortlist = 5
encoder_runtime = "cpu"
lmm_runtime = "local"
[reward]
"""
SHOTS = [(name, 2) for name in ("rocket", "brick", "chelsea", "grass", "coffee", "coins", "camera")]
COFFEE = 4


@pytest.fixture(scope="module")
def metrics_port(free_port):
    return free_port()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def a100(tmp_path_factory, store, metrics_port):
    (settings := tmp_path_factory.mktemp("a100") / "settings.toml").write_text(SETTINGS)
    options = {"settings": settings, "data_dir": store, "metrics_port": metrics_port}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIGVIDEO_LMM_SILENCE_S", "86400")  # or probes would be counted too
        with local_server(profile="a100", **options) as server, Client(server.address) as client:
            yield client


@pytest.fixture(scope="module")
def video(a100, photos, tmp_path_factory):
    photos.write_video(path := tmp_path_factory.mktemp("video") / "shots.mp4", SHOTS)
    return a100.add(path)


@pytest.fixture
def calls_to(a100, metrics_port):
    """How many a model has had since this test began."""

    def count(model):
        return int(
            re.search(rf'nv_inference_count{{model="{model}".* (\d+)', get(metrics_port, "/metrics"))[1]
        )

    before = {model: count(model) for model in ("lmm", "reward")}
    return lambda model: count(model) - before[model]


def rewards(selection):
    return {n: scene.reward for n, scene in enumerate(selection.scenes) if scene.reward is not None}


def test_the_whole_shortlist_is_scored_and_by_the_lmm_alone(a100, video):
    result = a100.ask(video, SAUCER)
    scored = rewards(result)
    assert (len(result.scenes), len(scored), max(scored, key=scored.get)) == (7, 5, COFFEE)
    assert min(scored.values()) > scored[COFFEE] / 20  # weighed by similarity, it would have next to none
    assert result.scenes[COFFEE].frame_s in result.frames_s
    assert (len(result.frames_s), "red" in result.answer.lower()) == (3, True)


def test_rewards_see_the_options(a100, video):
    def select(*options):
        return a100.select(video, SAUCER, options, shortlist=0, query_type="localized")

    short, long = select("Blue", "Red"), select("Blue", "Red", "Pale green with a golden rim")
    assert long.usage.prompt_tokens - short.usage.prompt_tokens >= 7 * 6
    assert all(rewards(long)[scene] != reward for scene, reward in rewards(short).items())
    assert a100.ask(video, SAUCER, ["Blue", "Red"]).answer == "Red"


@pytest.mark.parametrize(
    ("question", "calls"), [("Summarise the video.", 0), (SAUCER, 0), ("Who is in it?", 1)]
)
def test_only_an_unclear_question_is_classified_by_the_lmm(a100, calls_to, question, calls):
    a100.classify(question)
    assert calls_to("lmm") == calls


def test_a_separate_model_rewards_unless_a_question_asks_for_the_one_that_answers(a100, video, calls_to):
    assert a100.ask(video, SAUCER, ["Blue", "Red"], frames=1, shortlist=2).choice == 1
    a100.select(video, SAUCER, shortlist=3, reward_model="lmm")
    assert (calls_to("reward"), calls_to("lmm")) == (2, 2 + 3)


def test_the_lmm_is_given_the_lines_and_they_are_cited(a100, photos, tmp_path):
    photos.write_video(path := tmp_path / "moon.mp4", [("moon", 4)])
    (tmp_path / "moon.srt").write_text("1\n0:0:1 --> 0:0:3\nThe password of the observatory is marzipan.\n")
    result = a100.ask(path, "What is the password of the observatory?", frames=1)
    assert ("marzipan" in result.answer.lower(), result.found) == (True, True)
    assert [one.kind for one in result.citations] == ["speech"]
    assert not a100.ask(path, "What is shown at 9:00?").found


@pytest.mark.parametrize("question", [SAUCER, "Summarise the video."])
def test_a_questions_frames_are_samples_that_the_index_has_kept(a100, video, store, question):
    (kept,) = store.glob(f"videos/{video.video_id}/indexes/*/samples.jpegs")
    frames_s = a100.select(video, question, frames=5, use="pictures").frames_s
    frames = a100.frames(video, frames_s, max_pixels=392 * 224)
    assert [frame.jpeg in kept.read_bytes() for frame in frames] == [True] * 5
