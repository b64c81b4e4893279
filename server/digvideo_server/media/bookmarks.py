"""Decoders that a worker keeps open for its next job: part-way through a long GOP, or on a GPU."""

import threading
import time
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from digvideo_server.core.files import stamp_of
from digvideo_server.media.passes import Pass

_MOST = 4


class _Bookmark(NamedTuple):
    key: Hashable
    version: str | None  # of the file
    stale_at: float
    decoding: Pass


class _OfThisThread(threading.local):
    def __init__(self) -> None:
        self.kept: list[_Bookmark] = []


_own = _OfThisThread()


def leave(key: Hashable, decoding: Pass, kept_s: float) -> None:
    _own.kept.append(_Bookmark(key, _version(decoding.feed.part.path), time.monotonic() + kept_s, decoding))
    if len(_own.kept) > _MOST:
        _own.kept.pop(0).decoding.feed.close()


def take(key: Hashable, time_s: float) -> Pass | None:
    """The one that has got furthest without passing this time."""
    drop_stale()
    usable = [mark for mark in _own.kept if mark.key == key and mark.decoding.reached_s <= time_s]
    if not usable:
        return None
    _own.kept.remove(best := max(usable, key=lambda mark: mark.decoding.reached_s))
    return best.decoding


def drop_all() -> None:
    while _own.kept:
        _own.kept.pop().decoding.feed.close()


def drop_stale() -> None:
    """An open file keeps its space on the disk even after it is deleted."""
    for mark in _own.kept.copy():
        feed = mark.decoding.feed
        if time.monotonic() > mark.stale_at or _version(feed.part.path) != mark.version:
            _own.kept.remove(mark)
            feed.close()


def _version(path: Path) -> str | None:
    with suppress(OSError):
        return stamp_of(path)
    return None
