"""`dig` against the published recipe, on pictures alone, side by side through the SDK.

Each first answer has a server whose LMM has seen no frame, so that neither method gains from a cache.
"""

import argparse
from pathlib import Path
from statistics import median

from boundaries import boundary_f1
from harness import fresh_server, timed, write_one_second


def ask(client, video, question, **settings):
    """The classifier's verdict is overruled: a small LMM calls many questions global."""
    classify_s, _ = timed(client.classify, question, **settings)
    took_s, result = timed(client.ask, video, question, use="pictures", query_type="localized", **settings)
    print(f"  {classify_s + took_s:5.1f} s  {question}  {result.answer}", flush=True)
    return classify_s + took_s


def run(path, questions, method, paper_scenes=None):
    """Seconds to upload and index it, those of each question, and its scenes."""
    print(method)
    with fresh_server() as bench:
        warm_up = write_one_second(bench.data_dir / "warm-up.mp4")  # which loads the models
        bench.client.ask(warm_up, "What is this?", method=method, use="pictures", query_type="localized")
        index_s, video = timed(bench.client.add, path, method=method, use="pictures")
        times_s = [ask(bench.client, video, question, method=method) for question in questions]
        print(f"  {len(video.scenes)} scenes in {index_s:.1f} s; at most {bench.peak_gb:.1f} GB")
        if paper_scenes:
            print(f"  boundary F1 {boundary_f1(bench, path, paper_scenes):.2f}")
    return index_s, times_s, video.scenes


def show(name, ours_s, theirs_s):
    print(f"{name:34}{ours_s:7.1f} s  paper {theirs_s:7.1f} s  {theirs_s / ours_s:5.1f} times as fast")


def compare(path, questions):
    # Short runs feel a shared machine's noise more than the baseline's minutes, so they lie around it.
    index_s, (first_s,), _ = run(path, questions[:1], "dig")
    paper_index_s, (paper_s,), scenes = run(path, questions[:1], "paper")
    index_again_s, (first_again_s, *later_s), _ = run(path, questions, "dig", scenes)
    index_s, first_s = (index_s + index_again_s) / 2, (first_s + first_again_s) / 2
    show("Upload and index", index_s, paper_index_s)
    show("A new video to its first answer", index_s + first_s, paper_index_s + paper_s)
    show("A later question (median)", median(later_s), paper_s)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("questions", nargs="+", help="two or more, about what is seen")
    given = parser.parse_args()
    compare(given.video, given.questions)
