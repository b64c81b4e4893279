"""Share out decoding between a GPU's decoders and the cores, which work at the same time."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

from digvideo.wire.errors import DigvideoError
from digvideo_server.media import reader
from digvideo_server.media.picture import Shown
from digvideo_server.media.runs import Run
from digvideo_server.media.workers import INDEXERS, Pool

SESSIONS = 8  # an A100 has five decoders, and a session leaves its own idle while a picture is scaled
_PIXELS_AT_ONCE = 16 * 1920 * 1080  # a session holds up to 20 frames, so this bounds the card's memory


class Decoder(NamedTuple):
    kind: Literal["hardware", "software"]
    reason: str


BUSY = Decoder("software", "the GPU's decoders were busy")


class Card:
    """Its sessions are the threads of one process, so that they need only one CUDA context."""

    def __init__(self, gpu: int) -> None:
        self._gpu, self._pool = gpu, Pool(background=False, processes=1, threads=SESSIONS)
        self._free, self._turns = set(range(SESSIONS)), asyncio.Semaphore(SESSIONS + INDEXERS)

    async def read[T](
        self,
        path: Path,
        pixels: int,
        runs: list[Run],
        convert: Callable[[Shown], T],
        limit_s: float,
        in_software: Callable[[], Awaitable[reader.Decoded[T]]],
    ) -> tuple[reader.Decoded[T], Decoder]:
        """On the GPU if it is free. Only trying tells whether it takes this codec, profile and size."""
        if runs[0].long_gop is not None:  # its jobs wait for one worker, and must not hold others' turns
            return await in_software(), Decoder("software", "its keyframes are far apart")
        async with self._turns:
            session = min(self._free, default=SESSIONS)
            if session >= min(_PIXELS_AT_ONCE // pixels, SESSIONS):
                reason = BUSY.reason
            else:
                try:
                    job = partial(reader.read_on_gpu, self._gpu, path, runs, convert)
                    if not (decoded := await self._run(job, limit_s, session)).damaged_s:
                        return decoded, Decoder("hardware", "NVDEC")
                    reason = "the GPU declined some packets"
                except (DigvideoError, RuntimeError) as error:
                    reason = f"the GPU declined: {error}"
            return await in_software(), Decoder("software", reason)

    def _run[T](self, job: Callable[[], T], limit_s: float, session: int) -> Awaitable[T]:
        """Shielded: a job is short, and to cancel it would end those of other videos."""
        self._free.remove(session)
        running = asyncio.create_task(self._pool.run(job, limit_s, session))
        running.add_done_callback(lambda _: self._free.add(session))
        return asyncio.shield(running)


card = cache(Card)
