"""Video made from the real photographs that scikit-image ships: for the demo, the tests and export checks.

`python -m digvideo_server.diagnostics.photos FILE` writes the demo video.
"""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps
from skimage import data

from digvideo_server.core.arrays import Pixels
from digvideo_server.media.side_streams import RATE

Shot = tuple[str, float]  # a photograph's name in skimage.data, and for how many seconds it is shown
FPS, _BT601 = 10, 6
DEMO: list[Shot] = [
    ("rocket", 20),
    ("hubble_deep_field", 14),
    ("astronaut", 12),
    ("brick", 15),
    ("chelsea", 3),
    ("grass", 16),
    ("coffee", 4),
    ("coins", 12),
    ("camera", 14),
    ("gravel", 10),
]


def pictures(shots: Sequence[Shot], size: tuple[int, int], fps: float) -> Iterator[Image.Image]:
    """A slow zoom into each photograph in turn."""
    for name, length_s in shots:
        photo = Image.fromarray(getattr(data, name)()).convert("RGB")
        photo = ImageOps.fit(photo, size, centering=(0.5, 0.2))
        for zoom in np.linspace(0, 0.03, round(length_s * fps)):
            x, y = zoom * photo.width, zoom * photo.height
            yield photo.resize(size, Image.Resampling.BILINEAR, (x, y, photo.width - x, photo.height - y))


def slide(rows: Sequence[str], size: tuple[int, int] = (640, 480)) -> Image.Image:
    page = Image.new("RGB", size, "white")
    ImageDraw.Draw(page).multiline_text((40, 60), "\n".join(rows), "black", font_size=28, spacing=24)
    return page


def narration() -> NDArray[np.int16]:
    """Two sentences about a cat and a laundry basket, by Piper's public-domain LJ Speech voice."""
    resampler = av.AudioResampler("s16", "mono", RATE)
    with (files(__package__) / "narration.ogg").open("rb") as file, av.open(file, "r") as sound:
        frames = [mono for frame in sound.decode(audio=0) for mono in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames], dtype=np.int16)


def probe_samples() -> Pixels:
    """Samples with known cuts, at an encoder's size."""
    return np.stack([np.asarray(p) for p in pictures([(name, 2) for name, _ in DEMO], (224, 224), fps=1)])


def write_video(
    path: Path,
    shots: Sequence[Shot],
    title: str = "",
    size: tuple[int, int] = (640, 480),
    speaks_at_s: float | None = None,
    fps: int = FPS,
) -> None:
    with av.open(path, "w", format="mp4") as output:
        output.metadata["title"] = title
        stream = output.add_stream("libx264", fps, options={"preset": "veryfast", "g": "50"})
        stream.cctx.width, stream.cctx.height = size
        stream.cctx.colorspace = _BT601  # what converts the pictures; in HD a player would guess otherwise
        if speaks_at_s is not None:
            sound = output.add_stream("libopus", RATE, layout="mono")
            samples = np.append(np.zeros(round(speaks_at_s * RATE), np.int16), narration())
            frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
            frame.rate, frame.pts = RATE, 0
            output.mux([*sound.encode(frame), *sound.encode()])
        for picture in _one_ahead(pictures(shots, size, fps)):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture))))
        output.mux(stream.encode())


def _one_ahead(images: Iterator[Image.Image]) -> Iterator[Image.Image]:
    """Making a picture takes as long as encoding it, so the next is made meanwhile."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, images, None)
        while image := coming.result():
            coming = thread.submit(next, images, None)
            yield image


if __name__ == "__main__":
    write_video(Path(sys.argv[1]), DEMO, speaks_at_s=59)
