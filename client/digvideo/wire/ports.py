"""The rules that all of a server's ports keep, whichever process holds them."""

import os
import re
import secrets
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import model_validator

from digvideo.wire.errors import InvalidRequest, ServerUnavailable
from digvideo.wire.keys import find_key
from digvideo.wire.names import DRAIN_S, KEY_VARIABLE, LOOPBACK
from digvideo.wire.requests import Request


class Listening(Request):
    """Where ports listen, and on what terms."""

    host: IPv4Address = IPv4Address(LOOPBACK)
    allow_no_key: bool = False
    drain_s: float = DRAIN_S
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None

    @model_validator(mode="after")
    def _tls_is_whole(self) -> Self:
        if (self.tls_cert or self.tls_key or self.tls_client_ca) and not (self.tls_cert and self.tls_key):
            raise ValueError("TLS needs both --tls-cert and --tls-key")
        return self

    def key(self) -> str | None:
        key = find_key()
        # One of only white space was meant as a key, so it must not leave the server open.
        if os.environ.get(KEY_VARIABLE) and not re.fullmatch(r"[\w.~+/-]{16,}=*", key or ""):
            raise InvalidRequest(
                f"{KEY_VARIABLE} must be 16 or more letters and digits, as from `openssl rand -hex 24`"
            )
        if not (key or self.host.is_loopback or self.allow_no_key):
            raise InvalidRequest(f"listening on {self.host} needs a key; set {KEY_VARIABLE}")
        return key


@dataclass
class Policy:
    """Whom a port lets in, and whether it still takes requests."""

    key: str | None = field(repr=False)
    draining: bool = False

    def admits(self, given: str | None) -> bool:
        return not self.key or secrets.compare_digest(self.key.encode(), (given or "").encode())

    def objection(self, headers: Mapping[str, str], own_address: str) -> str | None:
        """To an HTTP request in which a web page may be using a browser as its way in."""
        if _from_another_origin(headers):
            return "requests from a page on another origin are refused"
        if not (self.key or _names_us(headers.get("host"), own_address)):
            return f"the Host must be localhost, unless {KEY_VARIABLE} is set"
        return None


def reserve(holder: socket.socket, host: str, port: int) -> socket.socket:
    """Bound but not listening: probes find nothing yet, and nothing gets the port by chance."""
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    # Connections inherit it. Without it, the second piece of a response can wait 40 ms for the first's ACK.
    holder.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        holder.bind((host, port))
    except OSError as error:
        raise ServerUnavailable(f"cannot listen on port {port}: {error.strerror}") from error
    return holder


def _from_another_origin(headers: Mapping[str, str]) -> bool:
    """Only browsers send these headers, and a page cannot change them. Older ones send only the second."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _names_us(host: str | None, own_address: str) -> bool:
    """Any other name can be one that a page's owner has pointed at us (DNS rebinding)."""
    try:
        name = urlsplit(f"//{host}").hostname
    except ValueError:
        return False
    return host is None or name in ("localhost", LOOPBACK, "::1", "0.0.0.0", own_address)
