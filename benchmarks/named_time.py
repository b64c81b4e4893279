"""A question that names a time, on a new two-hour video against a new one-minute one, uploads aside.

Both are VIDEO, cut or looped. Each length has a server of its own, whose models a first question has loaded.
"""

import argparse
import tempfile
from pathlib import Path

from footage import looped
from harness import fresh_server, timed

WARM_UP = "What is said at 0:05?", "What colour is the picture at 0:05?"


def seconds_for(questions, source, length_s, folder):
    times_s = []
    with fresh_server() as bench:
        for question in WARM_UP:
            bench.client.ask(looped(source, folder / f"warm-up{source.suffix}", 10), question, frames=1)
        for number, question in enumerate(questions):  # each length is a new video
            path = looped(source, folder / f"video{source.suffix}", length_s + number)
            took_s, result = timed(bench.client.ask, bench.client.upload(path), question)
            print(f"{length_s:5} s long: {took_s:5.1f} s  {question}  {result.answer}", flush=True)
            times_s.append(took_s)
    return sum(times_s)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("questions", nargs="+", help="each names a time in the first minute")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        short_s, long_s = (seconds_for(given.questions, given.video, s, Path(folder)) for s in (60, 7200))
    print(f"{long_s / short_s:.2f} times as long")
