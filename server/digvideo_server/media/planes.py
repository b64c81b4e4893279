"""The picture that picture.py gives, as an encoder takes it: in BT.709, 4:2:0 and 8 bits.

Every frame of a clip comes this way, so it stays out of RGB and NumPy wherever it can.
"""

from functools import cache

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image

from digvideo_server.media import colour, matrices, picture
from digvideo_server.media.picture import Shown, Size

_BLACK = 16, 128, 128
_TABLE_LEVEL = 8  # as Hald counts: the square root of the steps of each colour
_DEEP_RGB = "gbrpf32le"  # with planes of integers the filter gives them back in the wrong order


def as_planes(shown: Shown, display: Size, size: Size) -> av.VideoFrame:
    """The sides of `size` must be even."""
    inner, turn = even(picture.inner_size(shown, display, size)), picture.orientation(shown.frame)
    frame = _scaled(shown.frame, inner[::-1] if turn in picture.SIDEWAYS else inner)
    if turn is None and inner == size:
        return frame
    whole = av.VideoFrame(*size, "yuv420p")
    for source, target, black in zip(frame.planes, whole.planes, _BLACK, strict=True):
        image = Image.frombytes(
            "L", (source.width, source.height), bytes(source), "raw", "L", source.line_size
        )
        image = image if turn is None else image.transpose(turn)
        padded = Image.new("L", (target.line_size, target.height), black)
        padded.paste(image, ((target.width - image.width) // 2, (target.height - image.height) // 2))
        target.update(padded.tobytes())
    return whole


def even(size: tuple[float, float]) -> Size:
    """Colour is stored for two by two pixels."""
    width, height = (max(int(side) // 2 * 2, 2) for side in size)
    return width, height


def _scaled(frame: av.VideoFrame, size: Size) -> av.VideoFrame:
    if frame.interlaced_frame:  # forty times as fast as for a still, and a little more jagged
        frame = colour.filtered("bwdif", "mode=send_frame", frame)
    if matrices.is_rare(frame) or colour.may_be_transparent(frame):
        frame = av.VideoFrame.from_ndarray(colour.to_rgb(frame, *size))
    elif colour.is_hdr(frame):
        deep = frame.reformat(*size, _DEEP_RGB, matrices.guess(frame), interpolation="BICUBIC", threads=1)
        table = _tone_table(frame.color_trc, frame.color_primaries)
        deep.pts = table.pts = 0  # the filter pairs its inputs by time
        frame = colour.filtered("haldclut", "interp=tetrahedral", deep, table)
    matrix, levels = matrices.guess(frame), ColorRange.MPEG
    return frame.reformat(
        *size, "yuv420p", matrix, Colorspace.ITU709, "BICUBIC", dst_color_range=levels, threads=1
    )


@cache
def _tone_table(transfer: int, primaries: int) -> av.VideoFrame:
    """What becomes of each colour, as a square picture in which red changes fastest."""
    steps, side = np.linspace(0, 1, _TABLE_LEVEL**2, dtype=np.float32), _TABLE_LEVEL**3
    signal = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], axis=-1).reshape(side, side, 3)
    mapped = np.rint(65535 * colour.tone_mapped(signal, transfer, primaries)).astype(np.uint16)
    return av.VideoFrame.from_ndarray(mapped, "rgb48le").reformat(format=_DEEP_RGB, threads=1)
