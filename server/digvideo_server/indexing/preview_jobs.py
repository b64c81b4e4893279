"""What is made of samples' previews. A decode worker does it, to spare the process that feeds models."""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

import numpy as np
from PIL import Image

from digvideo_server.core.arrays import Pixels
from digvideo_server.core.files import drafting
from digvideo_server.media.picture import ENCODER_SIDE
from digvideo_server.method import change


class Preview(NamedTuple):
    path: Path
    offset: int
    length: int

    def jpeg(self) -> bytes:
        with self.path.open("rb") as file:
            return os.pread(file.fileno(), self.length, self.offset)


def archive(path: Path, by_name: Mapping[str, Preview]) -> None:
    """One file takes one sync."""
    with drafting(path) as draft, ZipFile(draft, "w") as file:
        for name, preview in by_name.items():
            file.writestr(name, preview.jpeg())


def join(path: Path, previews: Sequence[Preview]) -> None:
    with drafting(path) as draft, draft.open("wb") as file:
        file.writelines(preview.jpeg() for preview in previews)


def squares(scenes: Sequence[Sequence[Preview]]) -> Pixels:
    """For the image-text encoder. Each scene has its r-frame and, if it is brief, the samples around it."""
    return np.array([_square(*(Image.open(io.BytesIO(one.jpeg())) for one in scene)) for scene in scenes])


def _square(picture: Image.Image, *around: Image.Image) -> Image.Image:
    box = None
    if around:
        grids = (p.resize((change.GRID,) * 2, Image.Resampling.BOX) for p in (around[0], picture, around[1]))
        box = change.changed_box(*map(np.asarray, grids))
    left, top, right, bottom = np.multiply(box or (0, 0, 1, 1), picture.size * 2)
    return picture.resize((ENCODER_SIDE,) * 2, box=(left, top, right, bottom))
