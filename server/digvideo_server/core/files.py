"""Writes that a crash leaves either whole or absent, and ways to tell that a file has changed."""

import os
import secrets
import time
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

ABANDONED_AFTER_S = 24 * 3600
_BUFFER_BYTES = 1 << 18
_DRAFTS = f".*.{'[0-9a-f]' * 8}"  # matches the names that `drafting` gives


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Where to write a file that takes this name once it is whole."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        yield draft
        move_whole(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, *parts: Buffer) -> None:
    with drafting(path) as draft, draft.open("wb", _BUFFER_BYTES) as file:
        file.writelines(parts)


def write_arrays(path: Path, **arrays: Any) -> None:
    with drafting(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def read_arrays(path: Path) -> dict[str, Any]:
    with np.load(path) as arrays:
        return {name: array if array.ndim else array.item() for name, array in arrays.items()}


def move_whole(source: Path, target: Path) -> None:
    sync(source)
    source.replace(target)
    sync(target.parent)


@contextmanager
def opened(path: Path) -> Iterator[int]:
    """A descriptor, of a folder too."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync(path: Path) -> None:
    with opened(path) as descriptor:
        os.fsync(descriptor)


def stamp_of(path: Path) -> str:
    """It changes with every write, even one that keeps the size and puts the modification time back."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def sweep_drafts(folder: Path) -> None:
    for draft in folder.glob(_DRAFTS):
        if is_idle(draft, ABANDONED_AFTER_S):
            draft.unlink(missing_ok=True)


def is_idle(path: Path, idle_s: float) -> bool:
    try:
        return time.time() - path.stat().st_mtime > idle_s
    except FileNotFoundError:  # another request has just finished it
        return False
