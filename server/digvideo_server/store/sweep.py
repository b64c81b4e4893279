"""Clear away what clients abandoned and crashes left. It never touches a stored video."""

import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

from digvideo.video_id import is_id
from digvideo_server.store.files import DRAFTS

ABANDONED_AFTER_S = 24 * 3600


def sweep(root: Path, idle_s: float = ABANDONED_AFTER_S) -> None:
    for upload in root.glob("uploads/*.upload"):
        if _is_idle(upload, idle_s):
            upload.unlink(missing_ok=True)
    for folder in root.glob("videos/*"):
        if folder.name.startswith(".removed-"):
            shutil.rmtree(folder, ignore_errors=True)
        elif is_id(folder.name) and not (folder / "video.json").exists() and _is_idle(folder, idle_s):
            discard(folder)


def sweep_drafts(folder: Path) -> None:
    for draft in folder.glob(DRAFTS):
        if _is_idle(draft, ABANDONED_AFTER_S):
            draft.unlink(missing_ok=True)


def discard(folder: Path) -> None:
    """It goes at once, by a rename. If a crash then cuts the deletion short, the next sweep ends it."""
    with suppress(FileNotFoundError):
        removed = folder.rename(folder.with_name(f".removed-{secrets.token_hex(8)}"))
        for _ in range(2):  # a write that had already found the folder can land during the first pass
            shutil.rmtree(removed, ignore_errors=True)


def _is_idle(path: Path, idle_s: float) -> bool:
    try:
        return time.time() - path.stat().st_mtime > idle_s
    except FileNotFoundError:  # another request has just finished it
        return False
