"""The HTTP requests for one address, and the one place where their failures become our errors."""

import asyncio
import hashlib
import logging
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import IO

import httpx2

from digvideo.sdk.addresses.guard import GuardedTransport
from digvideo.sdk.addresses.notes import Note, Version
from digvideo.sdk.addresses.reach import Reach
from digvideo.sdk.addresses.s3 import presigned
from digvideo.sdk.addresses.spelling import fingerprint, shown
from digvideo.wire.errors import DeadlineExceeded, InvalidRequest, StoreFull, UnreadableVideo, VideoNotFound
from digvideo.wire.replies import Progress
from digvideo.wire.video_id import id_of

_TIMEOUT = httpx2.Timeout(60, connect=15)
_MOST_REDIRECTS = 10
_CHUNK_BYTES = 1 << 20
_NO_PROXY = dict.fromkeys(["all://localhost", "all://127.0.0.1", "all://[::1]"])

# These log whole addresses, and the headers of redirects. Other requests of the program stay in its log.
_is_fetching = ContextVar("is_fetching", default=False)
for _name in ("httpx2", "httpcore2.http11", "httpcore2.proxy", "httpcore2.socks"):
    logging.getLogger(_name).addFilter(lambda _: not _is_fetching.get())


@dataclass(frozen=True)
class Origin:
    address: str = field(repr=False)
    reach: Reach

    async def still_has(self, version: Version) -> bool:
        """Asked with the address as it was given, so one whose signature is no good fails here too."""
        if not (version.etag or version.modified):
            return False
        # A signature is for GET alone. If-Modified-Since would miss a change to an older file.
        if not version.etag and self.address == shown(self.address):
            async with self._response("HEAD") as response:
                if response.is_success and _version(response) == version:
                    return True
        async with self._response("GET", {"If-None-Match": version.etag} if version.etag else {}) as response:
            if response.status_code == httpx2.codes.NOT_MODIFIED:
                return _version(response).place == version.place
            self._check(response)
            return _version(response) == version

    async def save(self, file: IO[bytes], on_progress: Callable[[Progress], None]) -> Note:
        def keep(chunk: bytes) -> None:
            digest.update(chunk)
            try:
                file.write(chunk)
            except OSError as error:
                raise StoreFull(f"cannot keep {shown(self.address)} to upload: {error.strerror}") from None

        digest, size_bytes = hashlib.sha256(), 0
        async with self._response("GET") as response:
            self._check(response)
            version = _version(response)
            self._check_size(version.size_bytes)
            async for chunk in response.aiter_raw(_CHUNK_BYTES):
                self._check_size(size_bytes := size_bytes + len(chunk))
                await asyncio.to_thread(keep, chunk)
                on_progress(Progress(stage="download", done=size_bytes, total=version.size_bytes))
        return Note(video_id=id_of(digest.hexdigest()), version=version)

    @asynccontextmanager
    async def _response(
        self, method: str, headers: dict[str, str] | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """No library's error is passed on, because it may quote the address."""
        try:
            with _is_fetching.set(True):
                async with asyncio.timeout(self.reach.limit_s), self._client() as http:
                    url = await presigned(self.address) if self._is_s3 else self.address
                    request = http.build_request(method, url, headers=headers)
                    # Followed here, because httpx2 would read the body of each redirect into memory.
                    for _ in range(1 + _MOST_REDIRECTS):
                        async with aclosing(await http.send(request, stream=True)) as response:
                            if self._is_s3 or not response.next_request:
                                yield response
                                return
                        request = response.next_request
            reason = f"it redirects more than {_MOST_REDIRECTS} times"
        except TimeoutError:
            limit = f"the limit of {self.reach.limit_s:g} s"
            raise DeadlineExceeded(f"fetching {shown(self.address)} took more than {limit}") from None
        except httpx2.InvalidURL, UnicodeError, OverflowError:
            raise InvalidRequest(f"video: {shown(self.address)} is not a well-formed address") from None
        except (httpx2.HTTPError, ssl.SSLError) as error:
            reason = _reason(error)
        raise VideoNotFound(f"cannot fetch {shown(self.address)}: {reason}")

    @property
    def _is_s3(self) -> bool:
        return self.address.startswith("s3://")

    def _client(self) -> httpx2.AsyncClient:
        # An S3 endpoint may be private: this program's owner set it, and no redirect from it is followed.
        guard = GuardedTransport(self.reach) if self.reach.guarded and not self._is_s3 else None
        headers = {"Accept-Encoding": "identity", "User-Agent": "digvideo"}
        try:
            return httpx2.AsyncClient(transport=guard, mounts=_NO_PROXY, headers=headers, timeout=_TIMEOUT)
        except ImportError, ValueError, httpx2.InvalidURL:
            raise InvalidRequest("a proxy variable is not an http:// or https:// address") from None

    def _check(self, response: httpx2.Response) -> None:
        headers, status, address = response.headers, response.status_code, shown(self.address)
        if status != httpx2.codes.OK:
            answer = f"{status} {httpx2.codes.get_reason_phrase(status)}".strip()
            if status in (401, 403):
                answer += "; its signature or credentials may be wrong, or have expired"
            elif self._is_s3 and status in (301, 307, 400):
                answer += "; check that AWS_REGION is the bucket's"
            raise VideoNotFound(f"cannot fetch {address}: it answers {answer}")
        if headers.get("Content-Encoding", "").lower() in ("gzip", "deflate", "br", "zstd"):
            raise UnreadableVideo(f"{address} comes compressed, though it was asked for as it is")
        if headers.get("Content-Type", "").lower().startswith("text/html"):
            raise UnreadableVideo(f"{address} is a web page; give the address of the video's own file")

    def _check_size(self, size_bytes: int) -> None:
        if size_bytes > (limit := self.reach.limit_bytes):
            raise UnreadableVideo(f"{shown(self.address)} is larger than the limit of {limit:,} bytes")


def _version(response: httpx2.Response) -> Version:
    etag, length = response.headers.get("ETag", ""), response.headers.get("Content-Length", "")
    return Version(
        place=fingerprint(shown(str(response.url))),
        etag=etag if etag.isascii() else "",
        modified=response.headers.get("Last-Modified", ""),
        size_bytes=int(length) if length.isdecimal() else 0,
    )


def _reason(error: Exception) -> str:
    match error:
        case httpx2.TimeoutException():
            return "its server does not answer"
        case httpx2.ConnectError():  # of the name, the port or the certificate, before the address was sent
            return f"no connection ({error})"
        case httpx2.UnsupportedProtocol():
            return "it redirects to an address that is not http:// or https://"
        case httpx2.ProxyError():
            return "the proxy refuses it"
    return "its server broke off, or does not speak HTTP"
