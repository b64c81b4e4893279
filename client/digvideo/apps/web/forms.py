"""A multipart form with one file, read as it arrives. Starlette's reader would first copy it to disk."""

from collections.abc import AsyncIterator, Collection

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from digvideo.apps.web.errors import invalid, unsupported
from digvideo.apps.web.exchange import check_size

_MAX_FIELD_BYTES = 1024


class Form:
    def __init__(self, content_type: str, fields: Collection[str]) -> None:
        """The part named `file` is the file, and `fields` are the others that it may have."""
        kind, options = parse_options_header(content_type)
        if kind != b"multipart/form-data" or not options.get(b"boundary"):
            raise invalid(None, "the body must be multipart/form-data")
        self._boundary, self._known = options[b"boundary"], {"file", *fields}
        self._header, self._disposition, self._part, self._ended = b"", b"", "", False
        self._values, self._content = dict[str, bytes](), list[bytes]()
        self.filename = ""

    def field(self, name: str) -> str:
        return self._values.get(name, b"").decode(errors="replace")

    async def content(self, body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """The file's bytes. Once they end, the whole form has been read."""
        try:
            parser = MultipartParser(
                self._boundary,
                {
                    "on_header_field": self._on_header,
                    "on_header_value": self._on_header,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_part,
                    "on_part_data": self._on_data,
                    "on_end": self._on_end,
                },
            )
            async for piece in body:
                parser.write(piece)
                while self._content:
                    yield self._content.pop(0)
        except FormParserError:
            raise invalid(None, "the form is not valid multipart/form-data") from None
        if not self._ended:
            raise invalid(None, "the form ends too early")
        if "file" not in self._values:
            raise invalid("file", "is missing")

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_end(self) -> None:
        name = b"content-disposition"
        if self._header.lower().startswith(name):
            self._disposition = self._header[len(name) :]
        self._header = b""

    def _on_part(self) -> None:
        (_, options), self._disposition = parse_options_header(self._disposition), b""
        self._part = options.get(b"name", b"").decode(errors="replace")
        if self._part not in self._known:
            raise unsupported(self._part or "a part with no name")
        if self._part in self._values:
            raise invalid(self._part, "is given twice")
        self._values[self._part] = b""
        if self._part == "file":
            self.filename = options.get(b"filename", b"").decode(errors="replace")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._part == "file":
            self._content.append(data[start:end])
        else:
            self._values[self._part] += data[start:end]
            check_size(len(self._values[self._part]), _MAX_FIELD_BYTES, self._part)

    def _on_end(self) -> None:
        self._ended = True
