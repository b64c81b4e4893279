"""A video's id is the first 128 bits of its file's SHA-256, in hex."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

CHUNK_BYTES = 4 << 20


def chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def id_of(content: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in content:
        digest.update(chunk)
    return digest.hexdigest()[:32]


def is_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{32}", text) is not None
