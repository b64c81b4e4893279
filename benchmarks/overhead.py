"""What the orchestration costs, and how fast it can feed a GPU, with models that answer at once."""

import argparse
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from harness import fresh_server, timed, truth_of


def outside_the_decoder_ms(client, video, case):
    took_s, result = timed(client.ask, video, case["question"], case["options"], use="pictures")
    assert result.scenes, "the question must be localized"
    return 1000 * (took_s - result.timings_s["decode"])


def cpu_s(bench):
    """By kind of process. The `videos` model is one process however many cores there are."""
    marks, used_s = (
        {"media.workers": "decode workers", "/videos/": "videos", "tritonserver ": "triton"},
        Counter(),
    )
    for process in bench.processes():
        for mark, name in marks.items():
            used_s[name] += sum(process.cpu_times()[:2]) * (mark in " ".join(process.cmdline()))
    return used_s


def measure(path):
    cases = truth_of(path)["questions"]
    with fresh_server(instant=True) as bench, ThreadPoolExecutor(16) as threads:
        client, video = bench.client, bench.client.upload(path)
        before = cpu_s(bench)
        took_s, video = timed(client.add, video, use="pictures")
        used_s, samples = cpu_s(bench) - before, 2 * video.duration_s
        print(f"samples a second while indexing: {samples / took_s:.0f}")
        for name in ("decode workers", "videos", "triton"):
            print(f"  for each core of {name}: {samples / used_s[name]:.0f}")
        share = (used_s["videos"] + used_s["triton"]) / used_s["decode workers"]
        print(f"  CPU seconds of videos and triton, for each one of decoding: {share:.3f}")
        times_ms = [outside_the_decoder_ms(client, video, case) for case in cases * 3]
        print(
            f"a question, outside the decoder: median {median(times_ms):.0f} ms, most {max(times_ms):.0f} ms"
        )

        def score_all(case):
            return client.select(
                video, case["question"], use="pictures", shortlist=0, query_type="localized"
            ).usage.calls

        took_s, calls = timed(lambda: sum(threads.map(score_all, cases * 3)))
        print(f"reward calls a second, from 16 questions at once: {calls / took_s:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    measure(parser.parse_args().video)
