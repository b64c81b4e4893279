"""What counts as an address, and the part of one that may be shown or kept."""

import hashlib
import re
from urllib.parse import unquote

from digvideo.wire.errors import InvalidRequest

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{1,30}://"  # one letter would be a drive on Windows
_PARTS = re.compile(
    rf"(?P<scheme>{_SCHEME})(?:[^/?#]*@)?(?P<host>\[[^]/]*\]|[^:/?#@]*)(?P<port>(?::[0-9]{{1,5}})?)"
    r"(?=[/?#]|$)(?P<path>[^?#;]*)"
)
# What S3, CloudFront, Google Cloud Storage and Azure add to sign an address. None of it picks the content.
_SIGNING = re.compile(
    r"x-amz-[\w-]+|x-goog-[\w-]+|signature|expires|awsaccesskeyid|googleaccessid|key-pair-id|policy"
    r"|sig|se|st|sp|spr|sv|sk(?:oid|tid|[tesv])",
    re.IGNORECASE,
)
_MOST_LETTERS, _LAST_PORT = 16_384, 65_535


def is_address(video: object) -> bool:
    """Of any scheme, so that one that is not fetched is refused as an address, with its secrets unsaid."""
    return isinstance(video, str) and re.match(rf"\s*{_SCHEME}", video) is not None


def checked_address(address: str) -> str:
    parts = _PARTS.match(address := address.strip())
    if not (parts and parts["host"] and address.isprintable() and len(address) <= _MOST_LETTERS):
        raise InvalidRequest(f"video: {shown(address)} is not a well-formed address")
    if int(parts["port"][1:] or 0) > _LAST_PORT:
        raise InvalidRequest(f"video: {shown(address)} has a port above {_LAST_PORT}")
    if (scheme := parts["scheme"].lower()) not in ("http://", "https://", "s3://"):
        raise InvalidRequest(f"video: an address starts with http://, https:// or s3:// (got {scheme})")
    return scheme + address[len(scheme) :]


def shown(address: str) -> str:
    """Without its user, password, query and fragment."""
    if not (parts := _PARTS.match(address := address.strip())):  # as when a password has a / in it
        return f"{address.partition('://')[0]}://..."
    return "".join(letter for letter in "".join(parts.groups())[:2000] if letter.isprintable())


def without_secrets(text: str) -> str:
    return re.sub(rf"{_SCHEME}\S+", lambda address: shown(address[0]), text)


def name_of(address: str) -> str:
    name = shown(address).rstrip("/").rpartition("/")[2]
    return (name if address.startswith("s3://") else unquote(name))[:255]


def fingerprint(address: str) -> str:
    """The same however an address is signed. A digest, since what is left may hold another secret."""
    if not address.startswith("s3://"):  # where ? and # are letters of the key
        place, _, query = address.partition("#")[0].partition("?")
        fields = [field for field in query.split("&") if not _SIGNING.fullmatch(field.partition("=")[0])]
        address = re.sub(r"(//[^/:]*):[^/]*@", r"\1@", place, count=1) + "?" + "&".join(fields)
    return hashlib.sha256(address.encode()).hexdigest()
