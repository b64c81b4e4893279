"""Reach a run's keyframe. Demuxers land where they like, so each way is checked, and may give None."""

from collections.abc import Iterator
from itertools import chain
from typing import cast

import av

from digvideo_server.media.container import MATROSKA, MP4, Feed, Packet
from digvideo_server.media.runs import Run

# These may have no index, and clocks that are missing or restart, but each packet has a place of its own.
_SEEK_BY_BYTE = {"mpegts", "flv", "h264", "hevc", "vvc", "m4v", "mpegvideo", "mjpeg"}
_CLUSTER_ID = b"\x1f\x43\xb6\x75"


def seek(feed: Feed, run: Run) -> Iterator[Packet] | None:
    """The packets from the run's keyframe on."""
    try:
        return _by_place(feed, run) or _by_time(feed, run)
    except av.FFmpegError:
        return None


def keyframe_reached(feed: Feed, run: Run) -> Packet | None:
    """The run's keyframe, with the demuxer just past it, so that it can give the other streams too."""
    packets = None if _is_out_of_order(feed, run) else seek(feed, run)
    return next(packets) if packets else None


def _is_out_of_order(feed: Feed, run: Run) -> bool:
    return feed.format == MP4 and run.clock_goes_back


def _by_place(feed: Feed, run: Run) -> Iterator[Packet] | None:
    if feed.format in _SEEK_BY_BYTE:
        return _from_byte(feed, run, run.keyframe_byte)
    if feed.format == MATROSKA:
        with feed.part.mapped() as content:
            start = feed.part.start
            cluster = content.rfind(_CLUSTER_ID, start, start + run.keyframe_byte) - start
        feed.container.seek(0, stream=feed.stream)  # only a seek by time resets the demuxer's state
        return _from_byte(feed, run, cluster) if cluster > 0 else None
    if _is_out_of_order(feed, run):
        return _from_index(feed, run)
    return None


def _from_byte(feed: Feed, run: Run, byte: int) -> Iterator[Packet] | None:
    feed.container.seek(byte, unsupported_byte_offset=True)
    for packet in (packets := feed.packets()):
        if (packet.pos, packet.size) == (run.keyframe_byte, run.keyframe_size):
            return chain([packet], packets)
        if packet.pos is None or packet.pos >= run.keyframe_byte:
            break
    return None


def _from_index(feed: Feed, run: Run) -> Iterator[Packet] | None:
    """FFmpeg bisects an MP4's index, which fails once it is out of order. But it says where samples lie."""
    entries = feed.stream.index_entries
    if run.keyframe >= len(entries) or entries[run.keyframe].pos != run.keyframe_byte:
        return None

    def samples() -> Iterator[Packet]:
        with feed.part.path.open("rb") as file:
            for number in range(run.keyframe, len(entries)):
                file.seek(feed.part.start + entries[number].pos)
                if sample := file.read(entries[number].size):
                    yield cast(Packet, av.Packet(sample))

    return samples()


def _by_time(feed: Feed, run: Run) -> Iterator[Packet] | None:
    for stamp in run.seek_stamps:
        feed.container.seek(stamp, stream=feed.stream)
        for packet in (packets := feed.packets()):
            if (packet.pos or 0) > run.keyframe_byte:
                break
            # Time, size and place, because clocks restart and a seek can yield the tail of a packet.
            found = (packet.dts if packet.pts is None else packet.pts) or 0, packet.size
            if found == (run.seek_stamps[0], run.keyframe_size) and packet.pos in (None, run.keyframe_byte):
                return chain([packet], packets)
    return None
