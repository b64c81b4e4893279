"""What a track is made with: the decoders, the models, and pieces that outlast an interruption."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path

import numpy as np

from digvideo_server.core import telemetry
from digvideo_server.core.arrays import Floats
from digvideo_server.core.concurrency import Report, map_bounded
from digvideo_server.library.locks import to_the_end
from digvideo_server.library.tracks import Piece, TrackFolder, spans_to_do
from digvideo_server.media.cards import Decoder
from digvideo_server.media.picture import Framing, Sample
from digvideo_server.media.workers import INDEXERS
from digvideo_server.models.served import Models

CHUNKS_IN_FLIGHT = INDEXERS + 1  # one is embedded while the workers decode the others
_WAITS = telemetry.Metric(
    "COUNTER", "digvideo_indexing_wait_seconds_total", "Time that chunks of samples waited"
)


class Job:
    def __init__(self, folder: TrackFolder, models: Models, report: Report) -> None:
        self.folder, self.file, self.models, self.report = folder, folder.video.file, models, report
        gpus = models.profile.decode_gpus
        self.gpu = gpus[int(folder.video.video.video_id, 16) % len(gpus)] if gpus else None
        self.decoded = Counter[Decoder]()

    async def decode(self, times_s: Floats, framing: Framing) -> list[Sample]:
        samples, decoders = await _waiting("decoding", self.file.samples(times_s, framing, self.gpu))
        self.decoded += decoders
        for decoder, count in decoders.items():
            telemetry.DECODED_SAMPLES.record(count, decoder=decoder.kind)
        return samples

    async def embed(self, model: str, samples: list[Sample]) -> Floats:
        pixels = [sample.pixels for sample in samples]
        return await _waiting("embedding", self.models.embed_pictures(model, pixels))

    async def in_pieces(
        self,
        stage: str,
        make: Callable[[range], Awaitable[Piece]],
        count: int,
        least: int,
        most: int,
        is_wanted: Callable[[range], bool] = bool,
    ) -> list[tuple[Piece, Path]]:
        """A stage's pieces, in order. Each is kept as it is made, and those of earlier tries are used."""
        to_do = list(filter(is_wanted, spans_to_do(count, self.folder.spans(stage), least, most)))
        done, made = count - sum(map(len, to_do)), dict[range, Piece]()

        async def make_and_keep(span: range) -> None:
            nonlocal done
            made[span] = piece = await make(span) | {"damaged_s": np.array(list(self.file.damaged_s))}
            self.folder.video.check()
            await to_the_end(self.folder.keep_piece, stage, span, piece)
            self.report(stage, done := done + len(span), count)

        if to_do:
            self.report(stage, done, count)
            await map_bounded(make_and_keep, to_do, CHUNKS_IN_FLIGHT)
        pieces = await asyncio.to_thread(self.folder.pieces, stage, made)
        for piece, _ in pieces:
            self.file.damaged_s.update(piece.pop("damaged_s"))
        return pieces


async def _waiting[T](on: str, work: Awaitable[T]) -> T:
    """Chunks pile up before the slower of the two, which is how `digvideo bench` tells them apart."""
    started = time.perf_counter()
    result = await work
    _WAITS.record(time.perf_counter() - started, on=on)
    return result
