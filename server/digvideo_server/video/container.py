"""Open a file's video stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Disposition

from digvideo.errors import UnreadableVideo

Packet: TypeAlias = "av.Packet[av.VideoStream]"

# Demuxers that read only the file itself. Playlists and concat scripts open other files and addresses,
# and FFmpeg would also play a photograph or a text file. Audio formats are here for a better message.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,gif,apng,mxf,rm,nut,dv,wtv,dhav,"
    "ivf,obu,yuv4mpegpipe,h264,hevc,vvc,m4v,mpegvideo,mp3,wav,flac,aac"
)


@contextmanager
def open_video(path: Path, gpu: int | None = None) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The stream that a player would show: the default one, and never the cover art."""
    try:
        options = {"format_whitelist": _FORMATS}
        hardware = None if gpu is None else HWAccel("cuda", gpu, allow_software_fallback=False)
        container = av.open(
            f"file:{path}", hwaccel=hardware, container_options=options, metadata_errors="replace"
        )
    except av.FFmpegError as error:
        raise UnreadableVideo("the file is not a video, or its header is damaged") from error
    with container:
        streams = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
        if not streams:
            raise UnreadableVideo(f"the file has {'audio but ' if container.streams.audio else ''}no video")
        best = container.streams.best("video")
        stream = next((stream for stream in streams if stream is best), streams[0])
        if stream.codec_context is None:
            raise UnreadableVideo("the video's codec is not one that FFmpeg can decode")
        stream.codec_context.thread_count = 1  # there is a worker process for each core
        try:
            yield container, stream
        except av.FFmpegError as error:
            raise UnreadableVideo(f"the video cannot be decoded: {error.strerror}") from error


def packets(container: InputContainer, stream: av.VideoStream) -> Iterator[Packet]:
    """The stream's packets, without the empty ones that would flush the decoder."""
    return (packet for packet in container.demux(stream) if packet.size)


def decode(stream: av.VideoStream, packet: "Packet | None") -> list[av.VideoFrame]:
    """Like a player, go on past a damaged packet. None drains the decoder."""
    try:
        return stream.codec_context.decode(packet)
    except av.InvalidDataError:
        return []
