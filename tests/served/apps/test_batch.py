import getpass
import grp
import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

import pytest

from digvideo import Client
from programs import need
from serving import DIGVIDEO, SAUCER, doomed_server, get, wait_until

CAT = "Which animal is this?"


@pytest.fixture
def questions(make_video, tmp_path):
    """Writes a file that asks about two videos in turn. Option 1 is always right."""
    (tmp_path / "clips").mkdir()
    make_video(("chelsea", 1), name="clips/cat.mp4")
    make_video(("coffee", 1), name="clips/café.mp4")

    def write(count, *more):
        asked = f"clips/cat.mp4;{CAT};A horse;A cat", f"clips\\café.mp4;{SAUCER};Blue;Red"
        lines = [
            "ID;Video;Question;Option A;Option B",
            *(f"q{n};{asked[n % 2]}" for n in range(count)),
            *more,
        ]
        (tmp_path / "questions.csv").write_text("\r\n".join(lines), "utf-8-sig")
        return tmp_path / "questions.csv"

    return write


def start(file, address, *more):
    command = [
        DIGVIDEO,
        "batch",
        file,
        "--output",
        file.with_name("out.jsonl"),
        "--frames=1",
        "--json",
        *more,
    ]
    server = ["--server", address] if address else []
    return subprocess.Popen(command + server, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def lines(file):
    output = file.with_name("out.jsonl")
    return output.read_text().split("\n")[:-1] if output.exists() else []


def assert_all_answered_once(file, count):
    answers = sorted((entry["id"], entry["choice"]) for entry in map(json.loads, lines(file)))
    assert answers == sorted((f"q{n}", 1) for n in range(count))


def test_a_batch_goes_video_by_video_and_past_bad_rows(server, questions):
    bad = (
        "gone;nowhere.mp4;Why?",
        "empty;clips/cat.mp4;",
        "text;questions.csv;Why?",
        f"unknown;{'0' * 32};Why?",
    )
    process = start(file := questions(6, *bad), server.address, "--concurrency=1")
    stdout, stderr = process.communicate()
    entries = [json.loads(line) for line in lines(file)]
    answered = [entry for entry in entries if "error" not in entry]
    assert json.loads(stdout) == {"rows": 10, "answered": 6, "failed": 4, "resumed": 0}
    assert (process.returncode, "4 of 10 rows failed" in stderr) == (1, True)
    assert [answer for answer, _ in groupby(entry["answer"] for entry in answered)] == ["A cat", "Red"]
    assert {entry["id"]: entry["error_type"] for entry in entries if "error" in entry} == {
        "gone": "VideoNotFound",
        "empty": "InvalidRequest",
        "text": "UnreadableVideo",
        "unknown": "VideoNotFound",
    }


def test_a_batch_that_was_killed_resumes_with_no_row_lost_or_doubled(server, questions):
    process = start(file := questions(20), server.address)
    wait_until(lambda: len(lines(file)) > 2)
    assert "another run is writing" in start(file, server.address).communicate()[1]
    process.kill()
    process.wait()
    first = lines(file)
    with file.with_name("out.jsonl").open("a") as output:
        output.write('{"id": "q19", "vid')
    assert json.loads(start(file, server.address).communicate()[0])["resumed"] == len(first) < 20
    assert lines(file)[: len(first)] == first
    assert_all_answered_once(file, 20)


INTERRUPTED = """
import signal, sys
from digvideo.apps.batch import journal
from digvideo.apps.cli.main import main
signals, line = sys.argv.pop().split(), journal._line
journal._line = lambda entry: [signal.raise_signal(int(number)) for number in signals] and line(entry)
main()
"""


@pytest.mark.parametrize(("signals", "status"), [("15", 143), ("2", 130), ("2 2", 130)])
def test_a_signal_in_the_middle_of_a_task_ends_a_batch_quietly(server, questions, signals, status):
    file = questions(8)
    command = [
        "batch",
        file,
        "--output",
        file.with_name("out.jsonl"),
        "--frames=1",
        "--server",
        server.address,
    ]
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, *command, signals], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (status, "")
    assert 0 < len(lines(file)) < 8


def test_a_batch_asks_again_about_a_video_that_was_replaced(server, questions, make_video):
    start(file := questions(2), server.address).communicate()
    before = {entry["id"]: entry["video_id"] for entry in map(json.loads, lines(file))}
    make_video(("chelsea", 2), name="clips/cat.mp4")
    assert json.loads(start(file, server.address).communicate()[0])["resumed"] == 1
    assert {
        entry["id"]: entry["video_id"] == before[entry["id"]] for entry in map(json.loads, lines(file))
    } == {
        "q0": False,
        "q1": True,
    }


@pytest.mark.parametrize("measure", ["answers", "frames", "classifier", "coverage"])
def test_an_eval_exits_with_1_if_a_row_failed_and_has_no_score_if_all_did(server, make_video, measure):
    folder = make_video(("chelsea", 1), name="cat.mp4").parent
    good, bad = (
        f'{asked},A horse|A cat,B. A cat,localized,"[[[0,1]]]"' for asked in (f"cat.mp4,{CAT}", "gone,")
    )

    def evaluate(*rows):
        (folder / "mine.csv").write_text(
            "\n".join(["video,question,options,answer,query_type,moments_s", *rows])
        )
        command = [
            DIGVIDEO,
            "eval",
            "mine.csv",
            "--measure",
            measure,
            "--frames=1",
            "--server",
            server.address,
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        scored = bool(re.search(r"\d \[|CAFS", done.stdout))
        return done.returncode, scored, re.findall(r"(\d of \d) \w+ failed", done.stderr)

    assert evaluate(good) == (0, True, [])
    assert evaluate(good, bad) == (1, True, ["1 of 2"])
    assert evaluate(bad) == (1, False, ["1 of 1"])


def test_a_batch_completes_behind_a_load_balancer_when_a_server_is_killed(
    server, client, questions, make_video, free_port, tmp_path
):
    file, port, metrics_port = questions(20), free_port(), free_port()
    cat = make_video(("chelsea", 1.1), name="clips/cat.mp4")  # which the store does not have yet
    client.upload(tmp_path / "clips" / "café.mp4")  # so that the kill leaves no half of it in the store
    with ExitStack() as stack:
        first, kill = stack.enter_context(doomed_server(data_dir=server.data_dir, metrics_port=metrics_port))
        manual = (Path(__file__).parents[3] / "docs" / "operating.md").read_text()
        config = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1]
        for name, address in {
            "gpu1:8001": first,
            "gpu2:8001": server.address,
            "127.0.0.1:8001": f"127.0.0.1:{port}",
        }.items():
            config = config.replace(name, address, 1)
        folders = "".join(
            f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            f"user {getpass.getuser()} {grp.getgrgid(os.getgid()).gr_name}; daemon off; master_process off;"
            f"pid pid; events {{}} http {{ access_log off; {folders} {config} }}"
        )
        nginx = subprocess.Popen([need("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        stack.enter_context(nginx)
        stack.callback(nginx.terminate)

        with Client(first) as one, Client(f"127.0.0.1:{port}") as balanced:
            assert client.ask(one.upload(cat), CAT, ["A horse", "A cat"], frames=1).choice == 1
            wait_until(balanced.is_ready)
        process = start(file, f"127.0.0.1:{port}")
        wait_until(lambda: len(lines(file)) > 4)
        wait_until(lambda: re.search(r'queue="questions"} [1-9]', get(metrics_port, "/metrics")))
        kill()
        assert len(lines(file)) < 20
        assert process.wait() == 0
    assert_all_answered_once(file, 20)
