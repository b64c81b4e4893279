"""The baselines and ablations, and `digvideo eval` over them."""

import json
import subprocess

import pytest

from digvideo import InvalidRequest
from serving import DIGVIDEO, SAUCER

COFFEE_S = 8, 12


@pytest.fixture(scope="module")
def file(tmp_path_factory, photos):
    path = tmp_path_factory.mktemp("videos") / "four.mp4"
    photos.write_video(path, [("rocket", 4), ("chelsea", 4), ("coffee", 4), ("coins", 4)])
    return path


def at_the_coffee(frames_s):
    return sum(COFFEE_S[0] <= time_s < COFFEE_S[1] for time_s in frames_s)


def test_a_fixed_rate_is_thinned_to_the_budget(client, file):
    assert client.select(file, SAUCER, method="fps", fps=0.2).frames_s == [0, 5, 10, 15]
    assert len(client.select(file, SAUCER, method="fps").frames_s) == 16
    assert client.select(file, SAUCER, method="fps", frames=2).frames_s == [4, 12]


@pytest.mark.parametrize(("method", "candidates"), [("aks", 16), ("qframe", 128)])
def test_aks_and_qframe_choose_among_even_candidates_with_no_lmm(client, file, method, candidates):
    selection = client.select(file, SAUCER, method=method, frames=2)
    assert (len(selection.scenes), selection.usage.calls, len(selection.frames_s)) == (candidates, 0, 2)
    assert at_the_coffee(selection.frames_s)
    assert client.select(file, SAUCER, method=method, frames=2).frames_s == selection.frames_s


def test_clipscore_replaces_the_lmms_reward_and_even_parts_replace_scenes(client, file):
    settings = {"method": "paper", "query_type": "localized", "reward": "clip", "window": 0, "frames": 4}
    selection = client.select(file, SAUCER, **settings, r_frames=8)
    assert [scene.frame_s for scene in selection.scenes] == list(range(1, 16, 2))
    assert (selection.usage.calls, at_the_coffee(selection.frames_s)) == (0, 4)
    assert len(client.select(file, SAUCER, **settings, r_frame_fps=0.25).scenes) == 4


def test_there_is_no_separate_reward_model_unless_the_settings_file_names_one(client, file):
    with pytest.raises(InvalidRequest, match="no separate reward model"):
        client.select(file, SAUCER, reward_model="reward")


@pytest.fixture
def evaluate(server, file, tmp_path):
    rows = [
        "video,question,options,answer,task,query_type,moments_s",
        f'four.mp4,{SAUCER},Blue|Red,B,colour,localized,"[[[8,12]]]"',
        'four.mp4,Which animal has whiskers?,A cat|A horse,A cat,animal,localized,"[[[4,8]]]"',
        "gone.mp4,Summarise the video.,Space|Cooking,A,topic,global,",
    ]
    (tmp_path / "mine.csv").write_text("\n".join(rows))
    command = [DIGVIDEO, "eval", "mine.csv", "--videos", file.parent, "--server", server.address]

    def run(*more):
        ran = subprocess.run([*command, *more], cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        assert ran.returncode == ("--measure=classifier" not in more)  # which alone needs no video
        return ran.stdout

    return run


def test_eval_sweeps_counts_what_failed_and_resumes(evaluate, tmp_path):
    sweep = "--method=dig", "--method=dig:reward=clip", "--frames=1", "--frames=2"
    summaries = {(s["method"], s["frames"]): s for s in json.loads(evaluate(*sweep, "--json"))}
    dig = summaries["dig", 1]
    assert len(summaries) == 6
    assert {"value": 2 / 3, "n": 3}.items() <= dig["accuracy"]["all"]["estimate"].items()
    assert {"task: colour", "query type: global"} < set(dig["accuracy"])
    assert dig["moments_covered"]["all"]["over_uniform"]["value"] == 0.5  # uniform's one frame is at 8 s
    assert dig["classifier"]["localized"]["value"] == 1
    assert [("gone.mp4" in message, count) for message, count in dig["failures"].items()] == [(True, 1)]
    assert summaries["uniform", 2]["cost"]["frames"] == 2
    assert summaries["dig:reward=clip", 1]["cost"]["calls"] == 1.5  # one question's subject is looked for

    def answered():
        return [line for line in (tmp_path / "digvideo-eval.jsonl").open() if "error" not in line]

    before, text = answered(), evaluate("--frames=1")
    assert answered() == before
    assert "66.7 [20.8, 93.9]" in text
    assert "2 x " in text


def test_eval_judges_the_classifier_and_the_r_frames_apart(evaluate):
    classifier = json.loads(evaluate("--measure=classifier", "--json"))["dig"]["mine"]
    assert {label: estimate["value"] for label, estimate in classifier.items()} == {
        "global": 1,
        "localized": 1,
    }
    coverage = json.loads(evaluate("--measure=coverage", "--json"))["dig"]
    assert (coverage["videos"], list(coverage["failures"])) == (1, ["gone.mp4"])
    assert {name: mean["r_frames"] for name, mean in coverage["means"].items()} == {
        "CAFS": 4,
        "UNI": 4,
        "FPS": 4,
    }
    assert 0.9 < coverage["means"]["CAFS"]["glc"] <= 1


def test_scenes_cover_a_video_of_uneven_shots_better_than_as_many_even_parts(client, make_video):
    path = make_video(("rocket", 9), ("chelsea", 1.5), ("coffee", 1.5))
    assert client.coverage(path).glc > client.coverage(path, r_frames=3).glc + 0.05
