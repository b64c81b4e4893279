"""Decoders that a worker keeps open part-way through a long GOP, for the next job to go on with."""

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


_kept: list[_Bookmark] = []


def leave(key: Hashable, decoding: Pass, kept_s: float) -> None:
    _kept.append(_Bookmark(key, _version(decoding.feed.part.path), time.monotonic() + kept_s, decoding))
    if len(_kept) > _MOST:
        _kept.pop(0).decoding.feed.close()


def take(key: Hashable, time_s: float) -> Pass | None:
    """The one that has got furthest without passing this time."""
    drop_stale()
    usable = [mark for mark in _kept if mark.key == key and mark.decoding.reached_s <= time_s]
    if not usable:
        return None
    _kept.remove(best := max(usable, key=lambda mark: mark.decoding.reached_s))
    return best.decoding


def drop_stale() -> None:
    """An open file keeps its space on the disk even after it is deleted."""
    for mark in _kept.copy():
        feed = mark.decoding.feed
        if time.monotonic() > mark.stale_at or _version(feed.part.path) != mark.version:
            _kept.remove(mark)
            feed.close()


def _version(path: Path) -> str | None:
    with suppress(OSError):
        return stamp_of(path)
    return None
