"""A decoded frame as a player shows it, at the size that a model wants."""

import io
import math
from typing import NamedTuple

import av
import numpy as np
from PIL import Image, ImageOps
from PIL.Image import Transpose

from digvideo_server.arrays import Pixels
from digvideo_server.video.colour import to_rgb

ENCODER_SIDE = 224
_CROPPED_FROM = 256  # DINOv2's own preprocessing scales the short side to this, then crops
_THUMBNAIL_SIDE = 16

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
_SIDEWAYS = {Transpose.ROTATE_90, Transpose.ROTATE_270, Transpose.TRANSPOSE, Transpose.TRANSVERSE}
Size = tuple[int, int]


class Display(NamedTuple):
    """How a video is shown, going by its first frame."""

    size: Size
    pixel_aspect: float


class Framing(NamedTuple):
    centre_crop: bool
    one_pass: bool = False  # scale the quick way, and keep a preview


class Sample(NamedTuple):
    pixels: Pixels  # for an encoder
    thumbnail: Pixels
    preview: bytes | None  # a small JPEG of the whole picture


def display_of(stream: av.VideoStream, frame: av.VideoFrame) -> Display:
    pixel_aspect = stream.sample_aspect_ratio or 1
    size = round(frame.width * pixel_aspect), frame.height
    return Display(size[::-1] if _orientation(frame) in _SIDEWAYS else size, float(pixel_aspect))


def as_jpeg(frame: av.VideoFrame, display: Display, max_pixels: int | None) -> bytes:
    scale = min(math.sqrt((max_pixels or math.inf) / math.prod(display.size)), 1)
    width, height = (max(int(side * scale), 1) for side in display.size)
    return _jpeg(_upright(frame, display, (width, height)))


def as_sample(frame: av.VideoFrame, display: Display, framing: Framing) -> Sample:
    side = ENCODER_SIDE
    width, height = (round(length * _CROPPED_FROM / min(display.size)) for length in display.size)
    size = (width, height) if framing.centre_crop else (side, side)
    whole = _upright(frame, display, size, "AREA" if framing.one_pass else "BICUBIC")
    left, top = (whole.width - side) // 2, (whole.height - side) // 2
    square = whole.crop((left, top, left + side, top + side))
    preview = _jpeg(whole) if framing.one_pass else None
    return Sample(np.asarray(square), np.asarray(square.reduce(side // _THUMBNAIL_SIDE)), preview)


def _jpeg(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def _upright(
    frame: av.VideoFrame, display: Display, size: Size, interpolation: str = "BICUBIC"
) -> Image.Image:
    orientation = _orientation(frame)
    first = display.size[::-1] if orientation in _SIDEWAYS else display.size
    width, height = size[::-1] if orientation in _SIDEWAYS else size
    if _was_turned(frame.width * display.pixel_aspect / frame.height, first[0] / first[1]):
        image = ImageOps.pad(Image.fromarray(to_rgb(frame, frame.width, frame.height)), (width, height))
    else:
        image = Image.fromarray(to_rgb(frame, width, height, interpolation))
    return image if orientation is None else image.transpose(orientation)


def _was_turned(aspect: float, first_aspect: float) -> bool:
    """Whether the picture changed between landscape and portrait, as when a phone turns during a call."""
    return (aspect - 1) * (first_aspect - 1) < 0 and math.isclose(aspect * first_aspect, 1, rel_tol=0.1)


def _orientation(frame: av.VideoFrame) -> Transpose | None:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    a, b, _, c, d = np.sign(np.frombuffer(bytes(matrix), np.int32)[:5]).tolist()
    return _ORIENTATIONS.get((a, b, c, d))
