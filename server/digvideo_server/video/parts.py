"""Find where another recording was appended to a file.

FFmpeg reads on with the first one's tracks and decoder set-up, or stops, so each is opened by itself.
"""

import re
from collections.abc import Iterator
from mmap import mmap

from digvideo_server.video.container import MATROSKA, MP4, Part

_HEADERS = {
    MATROSKA: re.compile(rb"\x1a\x45\xdf\xa3.{1,40}?\x42\x82.{1,8}?(?:webm|matroska)", re.DOTALL),
    "flv": re.compile(rb"FLV\x01.\0\0\0\x09", re.DOTALL),
    MP4: re.compile(rb"ftyp(?<=\0\0\0.ftyp)", re.DOTALL),
}
_BOX_SIZE_BYTES = 4  # before the name of an MP4 box
_TS_UNIT_START = re.compile(rb"\x47(?=[\x40-\x5f].[\x10-\x1f\x30-\x3f].)", re.DOTALL)
_VIDEO_PES = re.compile(rb"\0\0\x01[\xe0-\xef]")
_RECENT_BYTES = 4 << 20


def next_part(part: Part, name: str, after: int, before: int | None) -> int | None:
    """Where one of the format `name` starts between two places of this part, or after the first."""
    if name not in _HEADERS and name != "mpegts":
        return None
    with part.mapped() as content:
        first = part.start + after + _BOX_SIZE_BYTES + 1  # past a header that starts there
        end = len(content) if before is None else part.start + before
        if name == "mpegts":
            return _new_pid(content, part.start, first, end)
        if not (header := _HEADERS[name].search(content, first, end)):
            return None
        return header.start() - (_BOX_SIZE_BYTES if header[0] == b"ftyp" else 0)


def _new_pid(content: mmap, part_start: int, first: int, end: int) -> int | None:
    """MPEG-TS has no header: a part starts where video comes under a PID that was not in use.

    FFmpeg's `merge_pmt_versions` would miss another programme number or codec, and deliver the old
    PID's last frame among those of the new.
    """
    in_use: set[bytes] = set()
    for place, pid in _video_starts(content, first, end):
        recent = max(first - _RECENT_BYTES, part_start)
        in_use = in_use or {pid for _, pid in _video_starts(content, recent, first + 188)}
        if pid not in in_use:
            return place
    return None


def _video_starts(content: mmap, first: int, end: int) -> Iterator[tuple[int, bytes]]:
    """The place and the PID of each transport packet that opens a packet of video."""
    while found := _TS_UNIT_START.search(content, first, end):
        place, first = found.span()
        adaptation_bytes = 1 + content[place + 4] if content[place + 3] & 0x20 else 0
        if _VIDEO_PES.match(content, place + 4 + adaptation_bytes):
            yield place, content[place + 1 : place + 3]
