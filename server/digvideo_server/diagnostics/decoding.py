"""Whether the decoders give the right pictures: software against the source, a GPU against software."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import numpy as np

from digvideo_server.core.arrays import Pixels
from digvideo_server.diagnostics import photos
from digvideo_server.media.cards import BUSY
from digvideo_server.media.file import VideoFile, read_timeline
from digvideo_server.media.picture import ENCODER_SIDE, Framing, Sample

_SHOTS: list[photos.Shot] = [("astronaut", 1), ("coffee", 1), ("chelsea", 1)]
_SIZE, _FPS = (640, 360), 4
_WHOLE = Framing(centre_crop=False)  # and exact: rough decoding is only in software
_LOST_IN_ENCODING, _LOST_IN_ROUNDING = 6, 2  # of 255: on average, and at most


async def in_software() -> tuple[bool, str]:
    async with _clip() as file:
        samples, _ = await file.samples(file.timeline.shown_s, _WHOLE, None)
    source = [picture.resize((ENCODER_SIDE,) * 2) for picture in photos.pictures(_SHOTS, _SIZE, _FPS)]
    apart = _differences(samples, list(map(np.asarray, source))).mean(axis=(1, 2, 3)).max()
    return apart <= _LOST_IN_ENCODING, f"H.264 in software, {apart:.1f} of 255 from its source on average"


async def on_gpu(gpu: int) -> tuple[bool, str]:
    """Every GPU that this runs on decodes H.264, so to fall back on software is to fail."""
    async with _clip() as file:
        decoder = BUSY
        while decoder == BUSY:  # with other videos
            samples, (decoder,) = await file.samples(file.timeline.shown_s, _WHOLE, gpu)
        if decoder.kind != "hardware":
            return False, f"H.264 is decoded in software, because {decoder.reason}"
        wanted, _ = await file.samples(file.timeline.shown_s, _WHOLE, None)
    apart = _differences(samples, [sample.pixels for sample in wanted]).max()
    return apart <= _LOST_IN_ROUNDING, f"H.264 by {decoder.reason}, at most {apart} of 255 from software"


def _differences(samples: Sequence[Sample], wanted: Sequence[Pixels]) -> Pixels:
    ours = np.array([sample.pixels for sample in samples], np.int16)
    return np.asarray(np.abs(ours - np.array(wanted)), np.uint8)


@asynccontextmanager
async def _clip() -> AsyncIterator[VideoFile]:
    with tempfile.TemporaryDirectory() as folder:
        await asyncio.to_thread(
            photos.write_video, path := Path(folder, "clip.mp4"), _SHOTS, size=_SIZE, fps=_FPS
        )
        yield VideoFile(path, await read_timeline(path))
