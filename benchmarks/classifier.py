"""The classifier's accuracy on the distinct questions of MLVU and LongVideoBench, without their options."""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path

from harness import fresh_server

GLOBAL_TASKS = {"topic_reasoning", "anomaly_reco"}  # as in the paper; all others are localized


def distinct_questions(files):
    questions = defaultdict(set)
    for file in files:
        for row in json.loads(file.read_text()):
            label = "global" if row.get("task_type") in GLOBAL_TASKS else "localized"
            questions[label, file.stem].add(row["question"].split("\n(A)")[0].strip())
    return questions


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="annotation files, as published")
    with fresh_server() as bench:
        for (label, name), questions in sorted(distinct_questions(parser.parse_args().files).items()):
            started = time.perf_counter()
            right = sum(bench.client.classify(question) == label for question in questions)
            each_ms = 1000 * (time.perf_counter() - started) / len(questions)
            print(
                f"{name} {label}: {right}/{len(questions)} ({right / len(questions):.1%}), {each_ms:.0f} ms"
            )
