"""Search: whether it finds the moment with no video named, and how it scales.

    python benchmarks/search.py STORE QUESTIONS.jsonl [HOURS...]

STORE is a data folder to which the videos have been added. For each number of hours, a store of so many
synthetic tracks is made from its real ones, and searched with the same questions.
"""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import fresh_server, on_the_servers_python, timed

SYNTHETIC = Path(__file__).with_name("synthetic_library.py")
KINDS = "seen", "written", "said"


def place_of(asked, hits):
    """Of the first hit that overlaps the labelled moment, from 1."""
    for place, hit in enumerate(hits, 1):
        overlaps = any(
            hit.start_s <= end_s and start_s <= hit.end_s for start_s, end_s in asked["evidence_s"]
        )
        if overlaps and hit.name == Path(asked["video"]).name:
            return place
    return None


def find_moments(store, questions):
    with fresh_server(data_dir=store) as bench:
        places = [
            place_of(asked, bench.client.search(asked["question"], limit=5).hits) for asked in questions
        ]
    for kind in KINDS:
        own = [place for asked, place in zip(questions, places, strict=True) if asked["kind"] == kind]
        print(f"{kind}: {sum(map(bool, own))} of {len(own)} among the first five, {own.count(1)} first")


def scale(store, queries, hours):
    with tempfile.TemporaryDirectory() as folder:
        on_the_servers_python(SYNTHETIC, "make", store, folder, hours)
        with fresh_server(data_dir=folder) as bench:
            filling_s, _ = timed(bench.client.search, queries[0])
            took_s = median(timed(bench.client.search, query)[0] for query in queries)
            resident_gb = bench.resident_gb()
        recall = float(on_the_servers_python(SYNTHETIC, "recall", folder, *queries))
        index_mb = Path(folder, "search", "index.sqlite").stat().st_size / 1e6
    print(
        f"{hours} hours: a search {took_s:.2f} s, recall {recall:.1%}, memory {resident_gb:.2f} GB"
        f" (peak {bench.peak_gb:.2f}); an index of {index_mb:.0f} MB, made in {filling_s:.0f} s"
    )
    return took_s


store, path, *sizes = sys.argv[1:]
questions = [
    asked for asked in map(json.loads, Path(path).read_text().splitlines()) if asked["kind"] in KINDS
]
find_moments(store, questions)
if times_s := [scale(store, [asked["question"] for asked in questions], hours) for hours in sizes]:
    print(f"{times_s[-1] / times_s[0]:.2f} times as long")
