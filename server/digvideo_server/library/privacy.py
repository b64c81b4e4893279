"""Close a store to other users. A folder that also holds other things stays as it is."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from digvideo.wire.paths import printable
from digvideo_server.core.telemetry import LOGGER
from digvideo_server.library import search_index

_OURS = {
    "uploads": re.compile(r"[0-9a-f]{32}\.upload"),
    "videos": re.compile(r"[0-9a-f]{32}|\.removed-.*"),
}


def close_store(root: Path, marker: Path) -> None:
    _close(marker)
    for name, ours in _OURS.items():
        (folder := root / name).mkdir(mode=0o700, exist_ok=True)
        if _is_open(folder):  # each is closed after all that it holds, so a later start need not look inside
            entries = list(folder.iterdir())
            own = [entry for entry in entries if ours.fullmatch(entry.name)]
            for entry in own:
                _close_tree(entry)
            if own == entries:
                _close(folder)
    names = {entry.name for entry in root.iterdir()} - {
        marker.name,
        *_OURS,
        search_index.FOLDER,
        "lost+found",
    }
    status = root.stat()
    if not names and status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX:  # as /tmp is marked
        _close(root)


def _close_tree(path: Path) -> None:
    with suppress(FileNotFoundError):  # another server has removed it
        if not path.is_symlink() and _is_open(path):
            for entry in path.iterdir() if path.is_dir() else []:
                _close_tree(entry)
            _close(path)


def _is_open(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o077)


def _close(path: Path) -> None:
    try:
        if _is_open(path):
            path.chmod(path.stat().st_mode & ~0o077)
    except PermissionError as error:
        LOGGER.warning("%r stays open to other users: %s", printable(path), error.strerror)
