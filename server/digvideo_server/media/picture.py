"""A decoded frame as a player shows it, at the size that a model wants."""

import io
import math
from collections.abc import Buffer
from pickle import PickleBuffer
from typing import NamedTuple

import av
import numpy as np
from PIL import Image
from PIL.Image import Transpose

from digvideo_server.core.arrays import Pixels
from digvideo_server.media.colour import to_rgb
from digvideo_server.method import stills

ENCODER_SIDE = 224
_CROPPED_FROM = 256  # DINOv2's own preprocessing scales the short side to this, then crops
_SQUEEZED_TO = 8 * _CROPPED_FROM  # or the crop of a strip would show next to nothing of it
_THUMBNAIL_SIDE = 16
_LONGEST_SIDE = 65_500  # that libjpeg writes
_MOST_SHRINKING = 48  # FFmpeg's scaler refuses to shrink a thin strip much further in one go

# By the signs of a, b, c and d in the display matrix.
_ORIENTATIONS = {
    (-1, 0, 0, 1): Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Transpose.ROTATE_180,
    (0, -1, 1, 0): Transpose.ROTATE_90,
    (0, 1, -1, 0): Transpose.ROTATE_270,
    (0, 1, 1, 0): Transpose.TRANSPOSE,
    (0, -1, -1, 0): Transpose.TRANSVERSE,
}
SIDEWAYS = {Transpose.ROTATE_90, Transpose.ROTATE_270, Transpose.TRANSPOSE, Transpose.TRANSVERSE}
Size = tuple[int, int]


class Shown(NamedTuple):
    frame: av.VideoFrame
    pixel_aspect: float

    def size(self) -> Size:
        size = max(round(self.frame.width * self.pixel_aspect), 1), self.frame.height
        return size[::-1] if orientation(self.frame) in SIDEWAYS else size


class Framing(NamedTuple):
    centre_crop: bool
    one_pass: bool = False  # scale the quick way, and keep a preview
    frame_pixels: int = 0  # if set, the preview is the frame that a question would get at this size


class Sample(NamedTuple):
    pixels: Pixels  # for an encoder
    thumbnail: Pixels
    preview: Buffer | None  # a small JPEG of the whole picture
    grid: Pixels | None  # the whole picture in grey, to compare


def same_aspect(one: Size, other: Size) -> bool:
    """But for the rounding of sides to whole blocks."""
    return math.isclose(one[0] * other[1], one[1] * other[0], rel_tol=0.03)


def inner_size(shown: Shown, display: Size, size: Size) -> Size:
    """The picture's, once the display is scaled to `size`."""
    own = shown.size()
    wider = own[0] * display[1] / (own[1] * display[0])
    shares = (1, 1) if same_aspect(own, display) else (min(wider, 1), min(1 / wider, 1))
    return max(round(size[0] * shares[0]), 1), max(round(size[1] * shares[1]), 1)


def as_jpeg(shown: Shown, display: Size, max_pixels: int | None) -> bytes:
    scale = min(math.sqrt((max_pixels or math.inf) / math.prod(display)), _LONGEST_SIDE / max(display), 1)
    width, height = (max(int(side * scale), 1) for side in display)
    return _jpeg(_upright(shown, display, (width, height)))


def as_sample(shown: Shown, display: Size, framing: Framing) -> Sample:
    side = ENCODER_SIDE
    width, height = (min(round(length * _CROPPED_FROM / min(display)), _SQUEEZED_TO) for length in display)
    size = (width, height) if framing.centre_crop else (side, side)
    whole = _upright(shown, display, size, "AREA" if framing.one_pass else "BICUBIC")
    left, top = (whole.width - side) // 2, (whole.height - side) // 2
    square = whole.crop((left, top, left + side, top + side))
    pixels = np.asarray(square), np.asarray(square.reduce(side // _THUMBNAIL_SIDE))
    if not framing.one_pass:
        return Sample(*pixels, None, None)
    grid = whole.convert("L").resize((stills.GRID,) * 2, Image.Resampling.BOX)
    preview = as_jpeg(shown, display, framing.frame_pixels) if framing.frame_pixels else _jpeg(whole)
    return Sample(*pixels, PickleBuffer(preview), np.asarray(grid))  # so that it goes on a shelf


def _jpeg(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def _upright(shown: Shown, display: Size, size: Size, interpolation: str = "BICUBIC") -> Image.Image:
    """The display, scaled to `size`. A picture of another aspect has black bars, as in a player."""
    width, height = inner = inner_size(shown, display, size)
    turn = orientation(shown.frame)
    image = _scaled(shown.frame, inner[::-1] if turn in SIDEWAYS else inner, interpolation)
    image = image if turn is None else image.transpose(turn)
    if inner == size:
        return image
    padded = Image.new("RGB", size)
    padded.paste(image, ((size[0] - width) // 2, (size[1] - height) // 2))
    return padded


def _scaled(frame: av.VideoFrame, size: Size, interpolation: str) -> Image.Image:
    width = max(size[0], frame.width // _MOST_SHRINKING)
    height = max(size[1], frame.height // _MOST_SHRINKING)
    image = Image.fromarray(to_rgb(frame, width, height, interpolation))
    return image if image.size == size else image.resize(size)


def orientation(frame: av.VideoFrame) -> Transpose | None:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    a, b, _, c, d = np.sign(np.frombuffer(bytes(matrix), np.int32)[:5]).tolist()
    return _ORIENTATIONS.get((a, b, c, d))
