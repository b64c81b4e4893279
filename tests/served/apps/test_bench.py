import json
import subprocess
import sys

import pytest


def test_bench_indexes_a_stored_video_afresh_owns_up_to_repeats_and_leaves_the_store_as_it_was(
    server, client, metric, make_video, tmp_path
):
    client.add(video := make_video(("coffee", 2), title="bench"), use="pictures")
    before, decoded = client.list(), metric("digvideo_decoded_samples_total")
    (file := tmp_path / "questions.csv").write_text(
        "video,question,options\n,What is in the cup?,Tea|Coffee\n"
    )
    command = [sys.executable, "-m", "digvideo", "bench", video, "--json", "--questions", file, "--count=2"]
    command += ["--server", server.address, f"--metrics=127.0.0.1:{server.metrics_port}", "--use=pictures"]
    command += ["--frames=1", "--index-concurrency=1", "--index-concurrency=2", "--concurrency=2"]
    figures = json.loads(subprocess.check_output(command))

    assert client.list() == before
    assert metric("digvideo_decoded_samples_total") - decoded == 3 * 4
    one, two = figures["indexing"]
    assert two["hours_indexed_per_hour"] == pytest.approx(2 * 2 / two["took_s"])
    assert {"decoding", "embedding"} <= one["stages_s"].keys()
    first, later = figures["first_questions"], figures["questions"]
    assert [(level["concurrency"], level["repeated"]) for level in [first, *later]] == [(1, 0), (2, 2)]
    assert later[0]["cached_share"] > first["cached_share"]
    assert figures["limiting_stage"] in later[0]["stages_s"]
    assert (first["gpu_seconds_per_question"], one["gpu_seconds_per_hour_indexed"]) == (None, None)
    no_gpu, repeats = figures["notes"]
    assert "reports no GPU" in no_gpu
    assert "were repeats" in repeats
