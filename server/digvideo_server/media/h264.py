"""A piece's pictures in H.264. This runs in a worker."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import av
from av.codec.context import Flags
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from digvideo.wire.pieces import TICKS_PER_S, Pictures
from digvideo_server.media import reader
from digvideo_server.media.picture import Shown, Size
from digvideo_server.media.planes import as_planes
from digvideo_server.media.runs import Run

_BT709 = 1
_THREADS = 3
# Every piece has the same set-up and one keyframe, and its packets are framed as MP4 wants them.
_X264 = "stitchable=1:keyint=infinite:scenecut=0:bframes=0:annexb=0"


class Encoding(NamedTuple):
    display: Size
    size: Size
    fps: int  # as a hint; each frame has a time of its own
    preset: str
    crf: int


def encode_pictures(
    path: Path, runs: Sequence[Run], repeats: list[int], ticks: list[int], encoding: Encoding
) -> Pictures:
    """Each wanted frame is shown at so many of the `ticks`, of which the last is the end."""

    def attempt(runs: Sequence[Run]) -> tuple[Pictures, bool]:
        codec, starts, counts = _encoder(encoding), iter(ticks), iter(repeats)

        def encode(shown: Shown) -> list[bytes]:
            frame, packets = as_planes(shown, encoding.display, encoding.size), list[bytes]()
            for start in islice(starts, next(counts)):
                frame.pts, frame.time_base, frame.pict_type = start, codec.time_base, PictureType.NONE
                packets += map(bytes, codec.encode(frame))
            return packets

        decoded = reader.read_once(path, runs, encode)
        packets = [*(packet for some in decoded.pictures for packet in some), *map(bytes, codec.encode())]
        pictures = Pictures(
            setup=codec.extradata or b"",
            rate=TICKS_PER_S,
            start=ticks[0],
            lengths=[end - start for start, end in pairwise(ticks)],
            sizes=list(map(len, packets)),
            content=b"".join(packets),
            width=codec.width,
            height=codec.height,
        )
        return pictures, bool(decoded.damaged_s)

    # An encoder cannot take a frame back, so it is the whole piece that gets the reader's second try.
    pictures, is_damaged = attempt(runs)
    return attempt([run.from_earlier or run for run in runs])[0] if is_damaged else pictures


def _encoder(encoding: Encoding) -> av.VideoCodecContext:
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt = *encoding.size, "yuv420p"
    codec.time_base, codec.framerate = Fraction(1, TICKS_PER_S), Fraction(encoding.fps)
    codec.colorspace, codec.color_range = _BT709, ColorRange.MPEG
    codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
    codec.flags |= Flags.global_header
    codec.thread_type, codec.thread_count = "FRAME", _THREADS
    codec.options = {"preset": encoding.preset, "crf": str(encoding.crf), "x264-params": _X264}
    return codec
