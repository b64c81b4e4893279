"""A decoded frame as a player shows it, at the size that a model wants."""

import io
import math

import av
import numpy as np
from PIL import Image
from PIL.Image import Transpose

from digvideo_server.arrays import Pixels

ENCODER_SIDE = 224
_CROPPED_FROM = 256  # DINOv2's own preprocessing scales the short side to this, then crops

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


def display_size(stream: av.VideoStream, frame: av.VideoFrame) -> Size:
    size = round(frame.width * (stream.sample_aspect_ratio or 1)), frame.height
    return size[::-1] if _orientation(frame) in _SIDEWAYS else size


def as_jpeg(frame: av.VideoFrame, display: Size, max_pixels: int | None) -> bytes:
    scale = min(math.sqrt((max_pixels or math.inf) / math.prod(display)), 1)
    width, height = (max(int(side * scale), 1) for side in display)
    file = io.BytesIO()
    _upright(frame, (width, height)).save(file, "JPEG", quality=90)
    return file.getvalue()


def as_encoder_input(frame: av.VideoFrame, display: Size, centre_crop: bool) -> Pixels:
    side = ENCODER_SIDE
    if not centre_crop:
        return np.asarray(_upright(frame, (side, side)))
    width, height = (round(length * _CROPPED_FROM / min(display)) for length in display)
    left, top = (width - side) // 2, (height - side) // 2
    return np.asarray(_upright(frame, (width, height)).crop((left, top, left + side, top + side)))


def _upright(frame: av.VideoFrame, size: Size) -> Image.Image:
    orientation = _orientation(frame)
    width, height = size[::-1] if orientation in _SIDEWAYS else size
    rgb = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="BICUBIC", threads=1)
    image = Image.fromarray(rgb)
    return image if orientation is None else image.transpose(orientation)


def _orientation(frame: av.VideoFrame) -> Transpose | None:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    a, b, _, c, d = np.sign(np.frombuffer(bytes(matrix), np.int32)[:5]).tolist()
    return _ORIENTATIONS.get((a, b, c, d))
