"""`decoders.py VIDEO...`, on the server's Python: how fast `dig`'s samples are decoded, in times real time.

It takes turns between the cores, the cores with GPU 0, and NVIDIA's PyNvVideoCodec, which must be installed.
That one is given the easier job: it leaves its frames on the card, and does not scale them.
"""

import asyncio
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import PyNvVideoCodec

from digvideo_server.core.concurrency import map_bounded
from digvideo_server.indexing.job import CHUNKS_IN_FLIGHT
from digvideo_server.indexing.scenes import CHUNK_SAMPLES
from digvideo_server.library.tracks import spans_to_do
from digvideo_server.media.file import VideoFile, read_timeline
from digvideo_server.media.picture import Framing
from digvideo_server.method.sample import ticks

RUNS, THEIR_THREADS = 3, (7, 14)
FRAMING = Framing(centre_crop=True, one_pass=True, frame_pixels=392 * 224)  # as in the a100 profile


async def ours(file, samples_s, gpu, decoders):
    async def decode(span):
        _, counts = await file.samples(samples_s[span.start : span.stop + 1], FRAMING, gpu)
        decoders.update(counts)

    await map_bounded(decode, spans_to_do(len(samples_s) - 1, [], 8, CHUNK_SAMPLES), CHUNKS_IN_FLIGHT)


async def theirs(file, samples_s, threads):
    def decode(numbers):
        decoder = PyNvVideoCodec.SimpleDecoder(file.path)
        for first in range(0, len(numbers), 16):
            decoder.get_batch_frames_by_index(numbers[first : first + 16].tolist())

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(decode, np.array_split(np.searchsorted(file.timeline.shown_s, samples_s), threads)))


async def compare(path):
    file = VideoFile(path, timeline := await read_timeline(path))
    samples_s, decoders = ticks(timeline.shown_s, timeline.duration_s, fps=2), Counter()
    (soft, _), (hard, _) = [await file.samples(samples_s[:60], FRAMING, gpu) for gpu in (None, 0)]
    same = sum(np.array_equal(a.pixels, b.pixels) for a, b in zip(soft, hard, strict=True))
    print(f"{path.name}: {same} of {len(soft)} samples are the same with the GPU")
    ways = {
        "the cores": partial(ours, gpu=None, decoders=Counter()),
        "the cores and the GPU": partial(ours, gpu=0, decoders=decoders),
    } | {f"PyNvVideoCodec in {n} threads": partial(theirs, threads=n) for n in THEIR_THREADS}
    speeds = {name: [] for name in ways}
    for name in [*ways] * RUNS:
        started = time.perf_counter()
        await ways[name](file, samples_s)
        speeds[name].append(round(timeline.duration_s / (time.perf_counter() - started)))
    for name, runs in speeds.items():
        print(f"  {name}: {np.median(runs):.0f}, of {runs}")
    for decoder, count in decoders.items():
        print(f"  {count / decoders.total():.0%} in {decoder.kind} ({decoder.reason})", flush=True)


async def main(paths):
    for path in paths:
        await compare(Path(path))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
