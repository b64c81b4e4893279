"""Connections that go only where a `Reach` allows."""

import asyncio
import socket
from contextlib import suppress
from ipaddress import ip_address

import httpx2

from digvideo.sdk.addresses.reach import Reach
from digvideo.wire.errors import InvalidRequest


class GuardedTransport(httpx2.AsyncHTTPTransport):
    """Looks a name up once, and connects to the number that it checked: a second look-up could differ.

    It uses no proxy, which would look the name up for itself.
    """

    def __init__(self, reach: Reach) -> None:
        # The pool sees only numbers, so it would reuse one name's TLS connection for another.
        super().__init__(limits=httpx2.Limits(max_keepalive_connections=0))
        self._reach = reach

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        *others, last = (
            httpx2.Request(
                request.method,
                request.url.copy_with(host=ip),
                headers=request.headers,
                extensions={**request.extensions, "sni_hostname": host},
            )
            for ip in await self._allowed_ips(host)
        )
        for pinned in others:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await super().handle_async_request(pinned)
        return await super().handle_async_request(last)

    async def _allowed_ips(self, host: str) -> list[str]:
        with suppress(OSError, UnicodeError):  # the same refusal, so that none can list our private names
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
            if ips := [str(ip) for *_, (ip, *_) in found if self._reach.allows(ip_address(ip))]:
                return ips
        raise InvalidRequest(f"video: {host} has no public address, and none that fetch_from allows")
