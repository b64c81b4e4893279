"""Clear away what clients abandoned and crashes left. It never touches a stored video, or work in hand."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from digvideo.wire.errors import ServerBusy
from digvideo.wire.video_id import is_id
from digvideo_server.core.files import ABANDONED_AFTER_S, is_idle, sweep_drafts
from digvideo_server.library.locks import locked_if_free
from digvideo_server.library.search_index import SearchIndex


def sweep(root: Path) -> None:
    for upload in root.glob("uploads/*.upload"):
        sweep_upload(upload, ABANDONED_AFTER_S)
    sweep_videos(root, ABANDONED_AFTER_S)
    with suppress(OSError, ServerBusy):  # the next sweep tries again
        SearchIndex(root).forget_removed()
    for video in (folder for folder in root.glob("videos/*") if is_id(folder.name)):
        for partial in list(video.glob("indexes/*.partial")):
            if (partial.with_suffix("") / "index.npz").exists():
                shutil.rmtree(partial, ignore_errors=True)
        for folder in [video, *video.glob("indexes/*")]:
            sweep_drafts(folder)


def sweep_upload(upload: Path, idle_s: float) -> None:
    with locked_if_free(upload) as free:
        if free and is_idle(upload, idle_s):
            upload.unlink(missing_ok=True)


def sweep_videos(root: Path, idle_s: float) -> None:
    """Those that are half removed or half written."""
    for folder in root.glob("videos/*"):
        if folder.name.startswith(".removed-"):
            shutil.rmtree(folder, ignore_errors=True)
        elif is_id(folder.name) and not (record := folder / "video.json").exists():
            with locked_if_free(folder / "lock") as free:
                if free and is_idle(folder, idle_s) and not record.exists():
                    discard(folder)


def discard(folder: Path) -> None:
    """It goes at once, by a rename. If a crash then cuts the deletion short, the next sweep ends it."""
    with suppress(FileNotFoundError):
        removed = folder.rename(folder.with_name(f".removed-{secrets.token_hex(8)}"))
        for _ in range(2):  # a write that had already found the folder can land during the first pass
            shutil.rmtree(removed, ignore_errors=True)
