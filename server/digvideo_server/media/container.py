"""Open a file's video stream."""

import logging
import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

import av
from av.codec.hwaccel import HWAccel, HWDevice
from av.container import InputContainer
from av.stream import Disposition

from digvideo.wire import limits
from digvideo.wire.errors import UnreadableVideo

type Packet = av.Packet[av.VideoStream]

MATROSKA, MP4 = "matroska,webm", "mov,mp4,m4a,3gp,3g2,mj2"
# Demuxers that read only the file itself. Playlists and concat scripts open other files and addresses,
# and FFmpeg would also play a photograph or a text file. Audio formats are here for a better message.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,gif,apng,mxf,rm,nut,dv,wtv,dhav,"
    "ivf,obu,yuv4mpegpipe,h264,hevc,vvc,m4v,mpegvideo,mjpeg,mpjpeg,mp3,wav,flac,aac"
)
# FFmpeg's own VP8 and VP9 decoders ignore WebM's alpha channel.
_WITH_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_FRAMES_OF_A_MOVING_PICTURE = 5
_JPEG_START = b"\xff\xd8\xff"


class Part(NamedTuple):
    """Bytes of a file that are read as a video of their own. Most files have one part."""

    path: Path
    start: int = 0
    end: int = 0  # 0 is the end of the file
    extradata: bytes = b""  # the decoder's set-up, where the stream replaces that of its header

    @contextmanager
    def mapped(self) -> Iterator[mmap.mmap]:
        """The whole file."""
        with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            yield content


@dataclass
class Feed:
    """An open video stream. Like a player, it goes on past damage. `faults` tells that there was some."""

    part: Part
    container: InputContainer
    stream: av.VideoStream
    codec: av.VideoCodecContext
    crop: tuple[int, ...]  # what the container hides: top, bottom, left and right
    _raised: int = 0

    @property
    def format(self) -> str:
        return self.container.format.name

    def close(self) -> None:
        self.container.close()

    def packets(self) -> Iterator[Packet]:
        """Without the empty ones, which would flush the decoder."""
        try:
            yield from (packet for packet in self.container.demux(self.stream) if packet.size)
        except av.FFmpegError:
            self._raised += 1

    def decode(self, packet: Packet | None) -> list[av.VideoFrame]:
        """None drains the decoder."""
        try:
            frames = self.codec.decode(packet)
        except av.FFmpegError:
            self._raised += 1
            return []
        if not any(self.crop):
            return frames
        top, bottom, left, right = self.crop
        for frame in (frames := list(map(off_the_card, frames))):
            if top + bottom < frame.height and left + right < frame.width:
                frame.crop_top, frame.crop_bottom, frame.crop_left, frame.crop_right = self.crop
                frame.apply_cropping(unaligned=True)
        return frames

    def faults(self) -> int:
        """A count that only grows. FFmpeg conceals most damage and tells of it only in its log."""
        return self._raised + av.logging.get_last_error()[0]


def off_the_card(frame: av.VideoFrame) -> av.VideoFrame:
    """A GPU's frames stay there until this is called, because few of them are wanted."""
    return frame.reformat() if frame.format.name == "cuda" else frame


@contextmanager
def naming_faults() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise UnreadableVideo(f"the video cannot be decoded: {error.strerror}") from error


def open_video(part: Part, gpu: int | None = None, rough: bool = False, threads: int = 1) -> Feed:
    """`rough` leaves out the deblocking filter: a quarter of the time, for errors that scaling down hides."""
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    logging.getLogger("libav").setLevel(logging.CRITICAL + 1)  # counted, not printed
    with part.path.open("rb") as file:  # FFmpeg knows a run of JPEGs for a video only by the file's name
        known_format = "mjpeg" if file.read(len(_JPEG_START)) == _JPEG_START else None
    hardware = None if gpu is None else _hardware(gpu)
    try:
        options = {"format_whitelist": _FORMATS, "start": str(part.start), "end": str(part.end)}
        container = av.open(
            f"subfile:file:{part.path}", "r", known_format, hwaccel=hardware, container_options=options
        )
    except av.FFmpegError as error:
        raise UnreadableVideo("the file is not a video, or its header is damaged") from error
    try:
        stream = _shown_stream(container)
        codec = _decoder(stream, part.extradata, rough, threads)
    except BaseException:
        container.close()
        raise
    crop = struct.unpack("<4I", stream.cctx.coded_side_data.get("frame_cropping", bytes(16)))
    return Feed(part, container, stream, codec, crop)


def _hardware(gpu: int) -> HWAccel:
    """All of a process's decoders share the card's primary context. Each would else take 0.5 GiB for one."""
    return HWAccel("cuda", gpu, allow_software_fallback=False, options=_device(gpu).options, is_hw_owned=True)


@cache
def _device(gpu: int) -> HWDevice:
    """It is kept, or the context would be made again after each pause."""
    return HWDevice("cuda", gpu, {"primary_ctx": "1"})


def _shown_stream(container: InputContainer) -> av.VideoStream:
    """The default one, else the largest, else the first; never the cover art or a still."""
    streams = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
    if not streams:
        raise UnreadableVideo(f"the file has {'audio but ' if container.streams.audio else ''}no video")

    def merits(stream: av.VideoStream) -> tuple[int, ...]:
        if (codec := stream.cctx) is None:
            return ()
        moves = min(stream.frames, _FRAMES_OF_A_MOVING_PICTURE)  # only some containers say
        # In a broadcast the other may be one that takes over later.
        area = 0 if container.format.name == "mpegts" else codec.width * codec.height
        return moves, Disposition.default in stream.disposition, codec.format is not None, area

    return max(streams, key=merits)


def _decoder(stream: av.VideoStream, extradata: bytes, rough: bool, threads: int) -> av.VideoCodecContext:
    if (codec := stream.cctx) is None:
        raise UnreadableVideo("the video's codec is not one that FFmpeg can decode")
    limits.check_picture(codec.width, codec.height)
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if codec.name in _WITH_ALPHA and tags.get("alpha_mode") == "1":
        codec = cast(av.VideoCodecContext, av.CodecContext.create(_WITH_ALPHA[codec.name], "r"))
    if extradata:
        codec.extradata = extradata
    codec.thread_type, codec.thread_count = "AUTO", threads  # one, as a rule: each core has a worker
    codec.options["max_pixels"] = str(limits.MAX_PIXELS)  # the size can change after the header
    if rough and codec.name in ("h264", "hevc"):
        codec.options["skip_loop_filter"] = "all"
    return codec
