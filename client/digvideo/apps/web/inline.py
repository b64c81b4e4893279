"""Take a video in base64 out of a JSON body as it arrives, so that memory holds only the rest."""

import asyncio
import base64
import hashlib
import json
import re
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from digvideo.apps.web.backend import Backend
from digvideo.apps.web.errors import invalid
from digvideo.apps.web.exchange import MAX_JSON_BYTES, check_size
from digvideo.wire.errors import StoreFull, VideoNotFound
from digvideo.wire.paths import private_cache
from digvideo.wire.video_id import CHUNK_BYTES, id_of

MAX_BODY_BYTES = 4 * 10**9
MARK = "data:"  # with the video's id, in place of the string
# Inside a string every quote has a backslash before it, so no text matches.
_START = re.compile(rb'"file_data"\s{0,32}:\s{0,32}"|"(?:video_)?url"\s{0,32}:\s{0,32}"(?=data:)')
_LONGEST_START, _LONGEST_HEADER = 100, 256
_HALF_AN_ESCAPE = re.compile(rb"\\(u\w{0,3})?\Z")


class Inline:
    """A conversation repeats its video with each turn, so it waits in a file until its id is known."""

    def __init__(self) -> None:
        self._video: _Decoded | None = None
        self._decoding: _Decoded | None = None

    def close(self) -> None:
        for decoded in filter(None, (self._video, self._decoding)):
            decoded.close()

    async def read(self, body: AsyncIterator[bytes]) -> bytearray:
        """The JSON that is left."""
        text, searched = bytearray(), 0
        async for rest in body:
            while rest:
                if self._decoding:
                    piece, quote, rest = rest.partition(b'"')
                    await asyncio.to_thread(self._decoding.write, piece, last=bool(quote))
                    if quote:
                        text += f'{MARK}{self._keep(self._decoding)}"'.encode()
                        searched = len(text)
                    continue
                text += rest
                rest = b""
                if start := _START.search(text, searched):
                    rest, self._decoding = bytes(text[start.end() :]), _Decoded()
                    del text[start.end() :]
                searched = max(searched, len(text) - _LONGEST_START)
                check_size(len(text), MAX_JSON_BYTES, "the body, apart from its video,")
        return text

    async def store(self, mark: str, name: str, sdk: Backend) -> str:
        """The id of the video that a mark stands for. It is sent only if the server has no copy."""
        if not (video := self._video) or mark != MARK + video.video_id:
            raise invalid("messages", "a data: URL must be written as data:TYPE;base64,CONTENT")
        with suppress(VideoNotFound):
            if (await sdk.status(video.video_id)).stored_bytes >= video.size_bytes:
                return video.video_id
        return (await sdk.store(video.content(), video.size_bytes, lambda: name)).video_id

    def _keep(self, decoded: _Decoded) -> str:
        """Only the first, since a request with two different ones is refused."""
        if self._video:
            decoded.close()
        self._video, self._decoding = self._video or decoded, None
        return decoded.video_id


class _Decoded:
    """The inside of a JSON string of base64, with or without a data: header, decoded into a file."""

    def __init__(self) -> None:
        with _needing_room():  # the file has no name, so not even `kill -9` leaves it behind
            self._file: IO[bytes] = tempfile.TemporaryFile(dir=private_cache("inline"))  # noqa: SIM115
        self._digest, self._escaped, self._letters, self._past_header = hashlib.sha256(), b"", b"", False
        self.size_bytes = 0

    @property
    def video_id(self) -> str:
        return id_of(self._digest.hexdigest())

    def close(self) -> None:
        with suppress(OSError):  # the disk is full, as the caller has been told
            self._file.close()

    def write(self, piece: bytes, last: bool) -> None:
        try:
            data = self._decode(self._unescape(piece, last), last)
        except ValueError:
            raise invalid("messages", "a video in the body must be one file, in base64") from None
        with _needing_room():
            self._file.write(data)
            self._file.flush()
        self._digest.update(data)
        self.size_bytes += len(data)

    async def content(self) -> AsyncIterator[bytes]:
        self._file.seek(0)
        while chunk := await asyncio.to_thread(self._file.read, CHUNK_BYTES):
            yield chunk

    def _unescape(self, piece: bytes, last: bool) -> bytes:
        """Some JSON writers escape `/`, `+` or `=`, and some encoders break lines."""
        text, self._escaped = self._escaped + piece, b""
        if b"\\" not in text:
            return text
        if not last and (half := _HALF_AN_ESCAPE.search(text, max(len(text) - 5, 0))):
            text, self._escaped = text[: half.start()], half[0]
        return str(json.loads(b'"%b"' % text)).encode().translate(None, b"\r\n")

    def _decode(self, more: bytes, last: bool) -> bytes:
        letters = self._letters + more
        if not self._past_header and (last or len(letters) >= _LONGEST_HEADER):
            letters, self._past_header = re.sub(rb"\Adata:.{0,200}?;base64,", b"", letters), True
        if last:
            return base64.b64decode(letters + b"=" * (-len(letters) % 4), validate=True)
        whole = len(letters) // 4 * 4 * self._past_header
        self._letters = letters[whole:]
        return base64.b64decode(letters[:whole], validate=True)


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreFull(f"cannot keep the video in the cache folder: {error.strerror}") from error
