"""Index each video, ask all its questions, and compare methods. docs/benchmarks.md has the figures.

Beside each VIDEO.mp4 lies VIDEO.json: {"questions": [{"question", "options", "answer", "visible_s"}]},
where `answer` is an index into the options and `visible_s` lists the spans that show it.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import mean, median

from harness import fresh_server


def trial(client, video, case, method):
    started = time.perf_counter()
    result = client.ask(video, case["question"], case["options"], method=method)
    shown = any(start <= time_s <= end for time_s in result.frames_s for start, end in case["visible_s"])
    return shown, result.choice == case["answer"], time.perf_counter() - started


def measure(path, methods):
    cases = json.loads(path.with_suffix(".json").read_text())["questions"]
    with fresh_server() as bench:
        started = time.perf_counter()
        video = bench.client.add(path)
        elapsed_s = time.perf_counter() - started
        print(f"{path.name}: {video.duration_s:.0f} s, {video.height}p, {len(video.scenes)} scenes")
        print(f"  upload and index: {elapsed_s:.1f} s, {video.duration_s / elapsed_s:.1f}x real time")
        for method in methods:
            shown, right, times_s = zip(*(trial(bench.client, video, c, method) for c in cases), strict=True)
            print(
                f"  {method:8} answer shown {sum(shown)}/{len(cases)} ({mean(shown):.0%}),"
                f" right {sum(right)}/{len(cases)} ({mean(right):.0%}),"
                f" first question {times_s[0]:.1f} s, median {median(times_s):.1f} s",
                flush=True,
            )
    print(f"  peak memory of the server: {bench.peak_gb:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--methods", nargs="*", default=["dig", "uniform"])
    arguments = parser.parse_args()
    for path in arguments.videos:
        measure(path, arguments.methods)
