"""Small videos for the decoding tests."""

from fractions import Fraction

import av
from skimage import data

from digvideo_server.video.container import open_video

CAT = data.chelsea()


def write_pan(path, codec="libx264", ticks=range(60), options=None, rotation=0, layout=None):
    """A pan across a photograph, so that no two frames are alike. A tick is 1/25 s."""
    with av.open(path, "w", container_options=layout) as output:
        stream = output.add_stream(codec, 25, options={"g": "12", "bf": "2"} | (options or {}))
        stream.cctx.width, stream.cctx.height = 160, 96
        if rotation:
            stream.set_display_rotation(rotation)
        for step, tick in enumerate(ticks):
            frame = av.VideoFrame.from_ndarray(CAT[100:196, 4 * step : 4 * step + 160].copy())
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def fingerprint(frame):
    return frame.to_ndarray(width=48, height=48, format="rgb24").tobytes()


def straight_decode(path):
    with open_video(path) as source:
        frames = (frame for packet in [*source.packets(), None] for frame in source.decode(packet))
        tick_s = source.stream.time_base
        return [(float((frame.pts or 0) * tick_s), fingerprint(frame)) for frame in frames]


def write_still(path, frame, codec="ffv1", options=None, **properties):
    with av.open(path, "w") as output:
        stream = output.add_stream(codec, 25, options=options or {})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = (
            frame.width,
            frame.height,
            frame.format.name,
        )
        for name, value in properties.items():
            setattr(stream.cctx, name, value)
            setattr(frame, name, value)
        output.mux([*stream.encode(frame), *stream.encode()])
    return path
