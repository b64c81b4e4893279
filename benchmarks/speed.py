"""`dig` against the published recipe, side by side, through the SDK.

VIDEO is about ten minutes of 720p, with a VIDEO.json beside it (see harness.py). Each part starts a server
whose LMM has seen no frame, so that neither method gains from the other's caches.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import mean, median

from boundaries import describe_boundaries
from footage import decode_only, join
from harness import fresh_server, timed, truth_of, write_one_second
from interfaces import DIGVIDEO, time_calls

GLOBAL = ["Summarise the video.", "What is this video about?", "What kind of video is this?"]


def show(name, ours_s, theirs_s, against="paper"):
    print(
        f"{name:44}{ours_s:8.2f} s  {against} {theirs_s:8.2f} s  {theirs_s / ours_s:6.2f}x as fast",
        flush=True,
    )


def ask(client, video, case, **settings):
    return timed(client.ask, video, case["question"], case["options"], use="pictures", **settings)


def baseline(path, cases, store):
    """Its classifier runs, but its verdict is overruled: a small LMM calls many questions global."""
    with fresh_server(data_dir=store) as bench:
        bench.client.add(write_one_second(store / "warm-up.mp4"), method="paper")  # loads its encoder
        index_s, video = timed(bench.client.add, path, method="paper")
        classify_s, _ = timed(bench.client.classify, cases[0]["question"], method="paper")
        (cold_s, cold), (warm_s, warm) = (
            ask(bench.client, video, case, method="paper", query_type="localized") for case in cases[:2]
        )
    print(
        f"paper: {len(video.scenes)} scenes, {cold.usage.generated_tokens} tokens written, {cold.timings_s}"
    )
    return {
        "index": index_s,
        "question": classify_s + cold_s,
        "rewards": cold.timings_s["reward"],
        "warm question": classify_s + warm_s,
        "warm rewards": warm.timings_s["reward"],
        "scenes": video.scenes,
    }


def questions(client, video, cases):
    times_s, results = zip(*(ask(client, video, case) for case in cases), strict=True)
    stages = {
        stage: round(mean(r.timings_s.get(stage, 0) for r in results[1:]), 2)
        for stage in results[0].timings_s
    }
    print(f"  mean seconds of a later question's stages: {stages}")
    return times_s, results


def new_video(path, case):
    """Seconds to upload and index it, and to its first answer."""
    with fresh_server() as bench:
        index_s, video = timed(bench.client.add, path, use="pictures")
        return index_s, index_s + ask(bench.client, video, case)[0]


def first_answer(path, runs_s, paper):
    index_s, first_s = map(median, zip(*runs_s, strict=True))
    print(f"Index and first answer in each run: {[(round(a, 1), round(b, 1)) for a, b in runs_s]}")
    show("Upload and index (median)", index_s, paper["index"])
    show("", index_s, timed(decode_only, path)[0], against="decoding alone")
    show("A new video to its first answer (median)", first_s, paper["index"] + paper["question"])
    return index_s


def later_questions(path, cases, store, paper):
    with fresh_server(data_dir=store) as bench:
        (_, *later_s), results = questions(
            bench.client, video := bench.client.add(path, use="pictures"), cases
        )
    show("A later question (median)", median(later_s), paper["question"])
    show("  if paper keeps its encoded pictures", median(later_s), paper["warm question"])
    pairs = list(zip(cases, results, strict=True))
    shown = sum(any(a <= t <= b for t in r.frames_s for a, b in case["visible_s"]) for case, r in pairs)
    right = sum(result.choice == case["answer"] for case, result in pairs)
    print(
        f"Of {len(cases)}: {shown} shown, {right} right. {len(video.scenes)} scenes, {bench.peak_gb:.2f} GB"
    )
    return later_s


def every_scene(path, cases, store, paper):
    with fresh_server(data_dir=store) as bench:
        video = bench.client.upload(path)
        first_s, *later_s = (
            bench.client.select(
                video, case["question"], case["options"], use="pictures", shortlist=0
            ).timings_s["reward"]
            for case in cases[:4]
        )
    show("Rewards for every scene, first question", first_s, paper["rewards"])
    show("Rewards for every scene, later (median)", median(later_s), paper["rewards"])
    show("  if paper keeps its encoded pictures", median(later_s), paper["warm rewards"])
    print(f"  peak {bench.peak_gb:.2f} GB")


def global_questions(path, store, state):
    """Both methods get the same frames, so each has a server. Taking turns shares out the noise."""
    totals_s, options = Counter(), ["Short clips", "A lecture"]
    with fresh_server(data_dir=store) as one, fresh_server(data_dir=store) as other:
        video, turns = one.client.upload(path), [("dig", one), ("uniform", other)]
        for frames, question in enumerate(GLOBAL * 2, 5):  # each budget gives frames that are new to the LMM
            for method, bench in turns if frames % 2 else reversed(turns):
                took_s, _ = timed(
                    bench.client.ask, video, question, options, method=method, use="pictures", frames=frames
                )
                totals_s[method] += took_s
    show(f"Six global questions, {state}", totals_s["dig"], totals_s["uniform"], against="uniform")


def long_video(path, cases, folder, index_s, later_s):
    join([path] * 10, long := folder / "long.mp4")
    with fresh_server() as bench:
        long_index_s, video = timed(bench.client.add, long, use="pictures")
        (_, *long_s), _ = questions(bench.client, video, cases[:12])
        time_calls(bench, long, folder)
    show("Ten times as long: upload and index", long_index_s, index_s, against="the short one")
    show("Ten times as long: a later question", median(long_s), median(later_s[:11]), against="the short one")
    print(f"  peak {bench.peak_gb:.2f} GB")


def larger_encoder(path, folder, paper):
    (settings := folder / "settings.toml").write_text('scene_model = "facebook/dinov2-base"')
    with fresh_server(settings=settings) as bench:
        show(
            "Upload and index with dinov2-base",
            timed(bench.client.add, path, use="pictures")[0],
            paper["index"],
        )
        print(describe_boundaries(bench, path, paper["scenes"], settings))


def start_up(path, paper):
    for command in ([DIGVIDEO, "--help"], [sys.executable, "-c", "import digvideo"]):
        took_s = median(timed(subprocess.check_output, command)[0] for _ in range(7))
        print(f"{command[-1]:44}{took_s:8.2f} s")
    started = time.perf_counter()
    with fresh_server() as bench:
        print(f"{'A private server is ready':44}{time.perf_counter() - started:8.2f} s")
        print(describe_boundaries(bench, path, paper["scenes"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    path = parser.parse_args().video
    cases = truth_of(path)["questions"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        global_questions(path, folder / "unindexed", "no index")
        # Short runs feel a shared machine's noise more than the baseline's minutes, so they lie around it.
        runs_s = [new_video(path, case) for case in cases[:2]]
        paper = baseline(path, cases, folder / "paper")
        index_s = first_answer(path, runs_s + [new_video(path, case) for case in cases[2:5]], paper)
        later_s = later_questions(path, cases, folder / "dig", paper)
        start_up(path, paper)
        global_questions(path, folder / "dig", "indexed")
        every_scene(path, cases, folder / "dig", paper)
        larger_encoder(path, folder, paper)
        long_video(path, cases, folder, index_s, later_s)
