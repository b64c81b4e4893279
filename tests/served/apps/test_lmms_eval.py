"""The plug-in: without the harness, and in it if DIGVIDEO_TEST_LMMS_EVAL names its program."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from digvideo import DigvideoError
from digvideo.apps.lmms.answers import Answerer, Asked

HARNESS = os.environ.get("DIGVIDEO_TEST_LMMS_EVAL")
SAUCER = "What colour is the saucer at 1:22?"
SETTINGS = {"frames": 1, "use": "pictures"}


def test_replies_are_letters_in_order_and_a_failure_is_not_passed_off_as_one(
    server, demo, demo_file, tmp_path
):
    prompt = f"{SAUCER}\n(A) Blue\n(B) Red\n\nOnly give the best option."
    requests = [
        Asked("task/0", prompt, [tmp_path / "gone.mp4"], {}),
        Asked("task/1", prompt, [demo_file], {}),
    ]
    arguments = SETTINGS | {"server": server.address, "output": tmp_path / "out.jsonl"}
    with pytest.raises(DigvideoError, match=r"1 of 2 questions failed.*gone\.mp4"):
        Answerer(arguments).replies(requests)
    assert Answerer(arguments | {"allow_failures": True}).replies(requests) == ["", "B"]


def benchmark_rows(question, options, right):
    """For each of the harness's tasks: its file there, its split, where it looks for a video, and a row."""
    letter, lettered = "ABCD"[right], list(zip("ABCD", options, strict=True))
    mlvu = {"video_name": "demo.mp4", "task_type": "needle", "answer": letter}
    mlvu["question"] = question + "\n" + "".join(f"({a}) {text}\n" for a, text in lettered)
    lvb = {"id": question, "video_path": "demo.mp4", "question": question, "correct_choice": right}
    lvb |= {f"option{n}": text for n, text in enumerate([*options, "N/A"])}
    lvb |= {"duration_group": 600, "question_category": "S2A"}
    mme = {"question_id": question, "videoID": "demo", "question": question, "answer": letter}
    mme |= {"options": [f"{a}. {text}" for a, text in lettered], "duration": "short", "domain": "Life Record"}
    mme |= {"sub_category": "Food", "task_type": "Attribute Perception"}
    return {
        ("mlvu/mlvu_dev", "test", "mlvu"): mlvu,
        ("longvideobench/longvideobench_val_v", "validation", "datasets/longvideobench/videos"): lvb,
        ("videomme/videomme", "test", "videomme/data"): mme,
    }


@pytest.mark.skipif(not HARNESS, reason="DIGVIDEO_TEST_LMMS_EVAL is not set")
def test_the_harness_scores_its_own_three_tasks_on_local_rows(server, demo, demo_file, tmp_path):
    """Each task is the harness's own, with its prompts and its scoring. Only the data set is replaced."""
    questions = [
        (SAUCER, ["Blue", "Green", "Red", "Purple"], 2),
        ("What animal is shown at 1:02?", ["A horse", "A cat", "A bird", "A fish"], 1),
    ]
    (tasks,) = Path(HARNESS).parents[1].glob("lib/*/site-packages/lmms_eval/tasks")
    rows, names = [benchmark_rows(*question) for question in questions], []
    for key in rows[0]:
        task, split, videos = key
        names.append(name := f"local_{Path(task).name}")
        (tmp_path / videos).mkdir(parents=True)
        (tmp_path / videos / "demo.mp4").symlink_to(demo_file)
        (data := tmp_path / f"{name}.json").write_text(json.dumps([each[key] for each in rows]))
        config = {"include": f"{tasks / task}.yaml", "task": name, "dataset_path": "json"}
        config["dataset_kwargs"] = {"data_files": {split: str(data)}}
        (tmp_path / f"{name}.yaml").write_text(json.dumps(config))
    arguments = f"server={server.address},frames=1,use=pictures,output=answers.jsonl"
    command = [HARNESS, "eval", "--model=digvideo", f"--model_args={arguments}", f"--tasks={','.join(names)}"]
    offline = {
        "HF_HOME": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
        "HF_DATASETS_OFFLINE": "1",
        "WANDB_MODE": "disabled",
    }
    command += ["--include_path=.", "--output_path=out", "--log_samples"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | offline, check=True)

    asked = [json.loads(line) for line in (tmp_path / "answers.jsonl").read_text().splitlines()]
    assert {(one["question"], *one["options"]) for one in asked} == {
        (q, *options) for q, options, _ in questions
    }
    (results,) = (json.loads(file.read_text())["results"] for file in tmp_path.glob("out/**/*results.json"))
    assert results["local_longvideobench_val_v"]["lvb_acc,none"] == 1
    assert results["local_videomme"]["videomme_perception_score,none"] == 100
    assert results["local_mlvu_dev"]["mlvu_percetion_score,none"] == pytest.approx(100 / 7)  # one of 7 kinds
