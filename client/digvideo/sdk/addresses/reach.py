"""Where a client may fetch from, and how much."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from typing import Self

from digvideo.sdk.addresses.s3 import s3_parts
from digvideo.sdk.addresses.spelling import without_secrets
from digvideo.wire import limits
from digvideo.wire.errors import InvalidRequest

type Ip = IPv4Address | IPv6Address

_GUARDED_BYTES, _GUARDED_S = 20 * 10**9, 3600
_GLOBAL_UNICAST, _NAT64 = IPv6Network("2000::/3"), IPv6Network("64:ff9b::/96")
_AZURE_HOST = IPv4Address("168.63.129.16")  # a public number that leads to a virtual machine's own host


@dataclass(frozen=True)
class Reach:
    """By default, wherever its user can. A guarded one acts for others: only what is public or listed."""

    guarded: bool = False
    networks: Sequence[IPv4Network | IPv6Network] = ()
    s3_prefixes: Sequence[list[str]] = ()
    limit_bytes: int = limits.MAX_BYTES
    limit_s: float = math.inf

    @classmethod
    def checked(
        cls, guarded: bool, fetch_from: Sequence[str], limit_bytes: int | None, limit_s: float | None
    ) -> Self:
        if isinstance(fetch_from, str):
            raise InvalidRequest("fetch_from: give a list")
        if fetch_from and not guarded:
            raise InvalidRequest(
                "fetch_from: with local_paths=True every address is fetched; set it to False"
            )
        for name, limit in {"fetch_limit_bytes": limit_bytes, "fetch_limit_s": limit_s}.items():
            if limit is not None and not limit > 0:
                raise InvalidRequest(f"{name}: must be above 0 (got {limit})")
        return cls(
            guarded,
            [_network(entry) for entry in fetch_from if not entry.startswith("s3://")],
            [s3_parts(entry.removesuffix("/")) for entry in fetch_from if entry.startswith("s3://")],
            min(limit_bytes or (_GUARDED_BYTES if guarded else cls.limit_bytes), cls.limit_bytes),
            limit_s or (_GUARDED_S if guarded else cls.limit_s),
        )

    def allows(self, ip: Ip) -> bool:
        return not self.guarded or is_public(ip) or any(_unmapped(ip) in each for each in self.networks)

    def allows_s3(self, address: str) -> bool:
        """Whether this machine's credentials may be used for it."""
        parts = s3_parts(address)
        return not self.guarded or any(parts[: len(prefix)] == prefix for prefix in self.s3_prefixes)


def is_public(ip: Ip) -> bool:
    """An IPv6 address that stands for an IPv4 one is judged as that. No tunnel (6to4, Teredo) is public."""
    if (ip := _unmapped(ip)) in _NAT64:
        ip = IPv4Address(ip.packed[-4:])
    if isinstance(ip, IPv6Address):
        return ip in _GLOBAL_UNICAST and ip.is_global and not (ip.sixtofour or ip.teredo)
    return ip.is_global and not ip.is_multicast and ip != _AZURE_HOST


def _unmapped(ip: Ip) -> Ip:
    return (isinstance(ip, IPv6Address) and ip.ipv4_mapped) or ip


def _network(entry: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(entry)
    except ValueError:
        raise InvalidRequest(
            "fetch_from: give an IP address, a network such as 10.0.0.0/8, or s3://BUCKET/PREFIX "
            f"(got {without_secrets(entry)!r})"
        ) from None
