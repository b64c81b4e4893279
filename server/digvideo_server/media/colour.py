"""A decoded frame as the 8-bit sRGB picture that a player puts on an ordinary screen."""

from fractions import Fraction
from typing import cast

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorPrimaries

from digvideo_server.core.arrays import Floats, Pixels
from digvideo_server.media import matrices
from digvideo_server.media.transfers import HLG, PQ, to_light

_WHITE_NITS = 203  # HDR's reference white (ITU-R BT.2408)
_KNEE = 0.5  # of white: darker than this is kept as it is
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def to_rgb(frame: av.VideoFrame, width: int, height: int, interpolation: str = "BICUBIC") -> Pixels:
    def scaled(pixel_format: str) -> Floats:
        small = frame.reformat(width, height, pixel_format, matrix, interpolation=interpolation, threads=1)
        return cast(Floats, small.to_ndarray())

    def signal() -> Floats:
        if is_rare:
            return matrices.to_rgb(frame, width, height, interpolation)
        return scaled("rgb48le") / np.float32(65535)

    # The first field, with the missing lines made up from their neighbours.
    frame = filtered("estdif", "mode=frame", frame) if frame.interlaced_frame else frame
    is_rare, matrix = matrices.is_rare(frame), matrices.guess(frame)
    if is_hdr(frame):
        rgb = 255 * tone_mapped(signal(), frame.color_trc, frame.color_primaries)
    elif is_rare:
        rgb = 255 * signal()
    elif may_be_transparent(frame):
        rgba = scaled("rgba")
        rgb = rgba[..., :3] * (rgba[..., 3:] / np.float32(255))  # over black
    else:
        # At an odd width FFmpeg is twice as fast in planes, and no pixel differs by more than 1.
        rows = scaled("gbrp" if width % 2 else "rgb24")
        return np.ascontiguousarray(rows, np.uint8)  # Pillow is slow to copy padded rows
    return cast(Pixels, np.rint(rgb).astype(np.uint8))


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in (PQ, HLG)


def may_be_transparent(frame: av.VideoFrame) -> bool:
    return frame.format.has_palette or any(part.is_alpha for part in frame.format.components)


def tone_mapped(signal: Floats, transfer: int, primaries: int) -> Floats:
    """HDR's R', G' and B' as sRGB's, all from 0 to 1."""
    light = (_pq_nits if transfer == PQ else _hlg_nits)(signal) / _WHITE_NITS
    wide = primaries != ColorPrimaries.BT709
    return _roll_off((light @ _BT2020_TO_BT709.T).clip(min=0) if wide else light) ** (1 / 2.2)


def filtered(name: str, options: str, *inputs: av.VideoFrame) -> av.VideoFrame:
    """The first frame that one of FFmpeg's filters gives."""
    graph, sources = Graph(), []
    step = graph.add(name, options)
    for number, frame in enumerate(inputs):
        sources.append(graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1)))
        sources[-1].link_to(step, 0, number)
    graph.link_nodes(step, graph.add("buffersink")).configure()
    for source, frame in zip(sources, inputs, strict=True):
        source.push(frame)
        source.push(None)
    return graph.vpull()


def _pq_nits(signal: Floats) -> Floats:
    return 10_000 * to_light(signal, PQ)


def _hlg_nits(signal: Floats) -> Floats:
    """ITU-R BT.2100, for a display of 1,000 nits."""
    scene = to_light(signal, HLG)
    nits: Floats = 1000 * (scene @ _BT2020_LUMA)[..., None] ** 0.2 * scene
    return nits


def _roll_off(light: Floats) -> Floats:
    """Squeeze all that is above the knee into the room below white, keeping each pixel's hue."""
    peak = light.max(axis=-1, keepdims=True).clip(min=_KNEE)
    excess = (peak - _KNEE) / (1 - _KNEE)
    rolled: Floats = light * (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak
    return rolled
