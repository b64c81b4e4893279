"""Cut short clips together. Each piece is encoded once, so an hour of video takes seconds to assemble."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import av
from PIL import ImageOps

FPS, SIZE = 25, (640, 360)


@dataclass(frozen=True)
class Piece:
    name: str
    path: Path
    length_s: float


def pictures(path, from_s=0, to_s=3600):
    """What a player shows at each tick."""

    def ticks():
        with av.open(path) as container:
            tick, first_s, showing = 0, None, None
            for frame in container.decode(video=0):
                first_s = frame.time if first_s is None else first_s
                while showing and tick / FPS < frame.time - first_s:
                    yield showing
                    tick += 1
                showing = frame

    for frame in islice(ticks(), round(from_s * FPS), round(to_s * FPS)):
        scale = min(SIZE[0] / frame.width, SIZE[1] / frame.height)
        yield ImageOps.pad(
            frame.to_image(width=round(frame.width * scale), height=round(frame.height * scale)), SIZE
        )


def encode(name, images, path):
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", FPS, options={"preset": "veryfast", "g": "125"})
        stream.cctx.width, stream.cctx.height = SIZE
        count = 0
        for count, image in enumerate(images, 1):
            frame = av.VideoFrame.from_image(image)
            frame.pts = count - 1
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return Piece(name, path, count / FPS)


def join(paths, target):
    """Files of the same encoding, one after another."""
    with av.open(target, "w") as output:
        stream, offset = None, 0
        for path in paths:
            with av.open(path) as container:
                video = container.streams.video[0]
                stream = stream or output.add_stream_from_template(video)
                for packet in container.demux(video):
                    if packet.size:
                        packet.pts += offset
                        packet.dts += offset
                        packet.stream = stream
                        output.mux(packet)
                offset += video.duration


def looped(source, target, length_s):
    """Its picture and sound, cut or played again to this length."""
    with av.open(target, "w") as output:
        start_s, copies = 0, None
        while start_s < length_s:
            with av.open(source) as container:
                streams = [*container.streams.video[:1], *container.streams.audio[:1]]
                copies = copies or {
                    stream.index: output.add_stream_from_template(stream) for stream in streams
                }
                for packet in container.demux(streams):
                    if packet.dts is not None and start_s + packet.dts * packet.time_base < length_s:
                        packet.pts += round(start_s / packet.time_base)
                        packet.dts += round(start_s / packet.time_base)
                        packet.stream = copies[packet.stream_index]
                        output.mux(packet)
                start_s += container.duration / av.time_base + 0.1
    return target


def decode_only(path):
    with av.open(path) as container:
        container.streams.video[0].cctx.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass
