"""Indexing each VIDEO's pictures against only decoding its every frame, by turns, uploads aside."""

import argparse
from pathlib import Path
from statistics import median

from footage import decode_only
from harness import fresh_server, timed

RUNS = 3


def compare(client, path):
    runs_s = []
    for _ in range(RUNS):
        index_s, video = timed(client.add, client.upload(path), use="pictures")
        client.remove(video)
        runs_s.append((index_s, timed(decode_only, path)[0]))
    index_s, decode_s = map(median, zip(*runs_s, strict=True))
    print(f"{path.name}: {index_s:.1f} s against {decode_s:.1f} s, or {index_s / decode_s:.2f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    paths = parser.parse_args().videos
    with fresh_server() as bench:
        for path in paths:
            compare(bench.client, path)
