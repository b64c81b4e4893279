"""Pieces in MP4's boxes (ISO/IEC 14496-12): as an ordinary file, or each as a fragment for a browser.

FFmpeg's muxer would need FFmpeg on the client, or the whole clip on the server's disk.
"""

import struct
from array import array
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from itertools import chain, groupby

from digvideo.wire.errors import ServerError
from digvideo.wire.pieces import TICKS_PER_S, Pictures, Piece, Sound

type Stream = Pictures | Sound

_FILE_TYPE = b"\0\0\0\x1cftypisom\0\0\x02\0isomiso2avc1"
_HEADER_BYTES = 8  # of a box
_ONE = 0x10000
_IDENTITY = struct.pack(">9I", _ONE, 0, 0, 0, _ONE, 0, 0, 0, 0x40000000)
_NO_LANGUAGE = 0x55C4
_KEY, _NOT_KEY = 0x2000000, 0x1010000  # a sample's flags


async def file_of(pieces: AsyncGenerator[Piece]) -> AsyncGenerator[bytes]:
    """Each piece has boxes of its own and the index comes last, so no byte is held back or written again."""
    async with aclosing(pieces):
        first = piece = await anext(pieces)
        tracks, size_bytes = _tracks(first), len(_FILE_TYPE)
        yield _FILE_TYPE
        while True:
            if [stream.setup for stream in _streams(piece)] != [track.first.setup for track in tracks]:
                raise ServerError("the servers that made the clip's pieces encode differently; try again")
            for track, stream in zip(tracks, _streams(piece), strict=True):
                track.add(stream, size_bytes + _HEADER_BYTES)
                size_bytes += _HEADER_BYTES + len(stream.content)
                yield _box("mdat", stream.content)
            if not piece.join:
                break
            piece = await anext(pieces)
    length = tracks[0].length()
    yield _movie(length, *(track.box(length, track.edit(first.start_s, length)) for track in tracks))


def fragment_of(piece: Piece) -> bytes:
    """A file that Media Source Extensions take. Its times are the video's own."""
    tracks = _tracks(piece)
    extends = _box("mvex", *(_full("trex", "5I", track.number, 1, 0, 0, 0) for track in tracks))
    head = _movie(0, *(track.box() for track in tracks), extends)
    return b"".join([_FILE_TYPE, head, *(track.fragment() for track in tracks if track.first.sizes)])


def media_type_of(piece: Piece) -> str:
    profile = piece.pictures.setup[1:4].hex()
    return f'video/mp4; codecs="avc1.{profile}{", mp4a.40.2" if piece.sound else ""}"'


class _Track:
    def __init__(self, number: int, first: Stream) -> None:
        self.number, self.first = number, first
        self._lengths, self._sizes = array("I"), array("I")
        self._chunks: list[tuple[int, int, int]] = []  # the first sample's number, how many, and where

    def add(self, stream: Stream, at_byte: int) -> None:
        if stream.sizes:
            self._chunks.append((len(self._sizes) + 1, len(stream.sizes), at_byte))
            self._lengths.extend(stream.lengths)
            self._sizes.extend(stream.sizes)

    def length(self) -> int:
        return sum(self._lengths)

    def edit(self, start_s: float, length: int) -> bytes:
        """It hides the sound that a decoder needs from before the start."""
        skipped = round(start_s * self.first.rate) - self.first.start
        return _box("edts", _table("elst", "III", [(length, skipped, _ONE)]))

    def box(self, length: int = 0, edit: bytes = b"") -> bytes:
        if isinstance(first := self.first, Pictures):
            kind, header = b"vide", _full("vmhd", "8x", flags=1)
            volume, size = 0, (first.width * _ONE, first.height * _ONE)
        else:
            kind, header, volume, size = b"soun", _full("smhd", "4x"), 0x100, (0, 0)
        in_this_file = _box("dinf", _full("dref", "I12s", 1, _full("url ", "", flags=1)))
        media = _box(
            "mdia",
            _full("mdhd", "8xIIH2x", first.rate, self.length(), _NO_LANGUAGE),
            _full("hdlr", "4x4s13x", kind),
            _box("minf", header, in_this_file, self._tables()),
        )
        fields = self.number, length, volume, _IDENTITY, *size
        return _box("trak", _full("tkhd", "8xI4xI12xH2x36sII", *fields, flags=3), edit, media)

    def fragment(self) -> bytes:
        first, count = self.first, len(self.first.sizes)
        flags = [_KEY] + [_NOT_KEY if isinstance(first, Pictures) else _KEY] * (count - 1)
        rows = list(chain.from_iterable(zip(first.lengths, first.sizes, flags, strict=True)))

        def index(content_at: int) -> bytes:
            track = _box(
                "traf",
                _full("tfhd", "I", self.number, flags=0x20000),  # places count from this fragment
                _full("tfdt", "Q", first.start, version=1),
                _full("trun", f"II{len(rows)}I", count, content_at, *rows, flags=0x701),  # these fields
            )
            return _box("moof", _full("mfhd", "I", self.number), track)

        return index(len(index(0)) + _HEADER_BYTES) + _box("mdat", first.content)

    def _tables(self) -> bytes:
        chunks, sizes, described = self._chunks, self._sizes, _description(self.first)
        keyframes = _table("stss", "I", [(number,) for number, _, _ in chunks])
        return _box(
            "stbl",
            _full("stsd", f"I{len(described)}s", 1, described),
            _table("stts", "II", [(len(list(same)), length) for length, same in groupby(self._lengths)]),
            keyframes if isinstance(self.first, Pictures) and chunks else b"",
            _table("stsc", "III", [(number, count, 1) for number, (_, count, _) in enumerate(chunks, 1)]),
            _full("stsz", f"4xI{len(sizes)}I", len(sizes), *sizes),
            _table("co64", "Q", [(at_byte,) for _, _, at_byte in chunks]),
        )


def _streams(piece: Piece) -> list[Stream]:
    return [piece.pictures, piece.sound] if piece.sound else [piece.pictures]


def _tracks(first: Piece) -> list[_Track]:
    return [_Track(number, stream) for number, stream in enumerate(_streams(first), 1)]


def _movie(length: int, *parts: bytes) -> bytes:
    next_track = 3
    header = _full("mvhd", "8xIIIH10x36s24xI", TICKS_PER_S, length, _ONE, 0x100, _IDENTITY, next_track)
    return _box("moov", header, *parts)


def _description(stream: Stream) -> bytes:
    if isinstance(stream, Pictures):
        dpi, depth = 72 * _ONE, 24
        entry = struct.pack(">6xH16xHHII4xH32xHh", 1, stream.width, stream.height, dpi, dpi, 1, depth, -1)
        return _box("avc1", entry, _box("avcC", stream.setup))
    # Descriptors of ISO/IEC 14496-1: a stream, which has a decoder for AAC, which has a set-up.
    decoder = _descriptor(4, b"\x40\x15" + bytes(11) + _descriptor(5, stream.setup))
    described = _descriptor(3, bytes(3) + decoder + _descriptor(6, b"\x02"))
    entry = struct.pack(">6xH8xHH4xI", 1, stream.channels, 16, stream.rate * _ONE)
    return _box("mp4a", entry, _full("esds", f"{len(described)}s", described))


def _descriptor(tag: int, content: bytes) -> bytes:
    return bytes([tag, len(content)]) + content


def _table(name: str, layout: str, rows: Sequence[tuple[int, ...]]) -> bytes:
    return _full(name, "I" + layout * len(rows), len(rows), *chain.from_iterable(rows))


def _full(name: str, layout: str, *fields: int | bytes, version: int = 0, flags: int = 0) -> bytes:
    return _box(name, struct.pack(f">I{layout}", version << 24 | flags, *fields))


def _box(name: str, *parts: bytes) -> bytes:
    return b"".join([struct.pack(">I4s", _HEADER_BYTES + sum(map(len, parts)), name.encode()), *parts])
