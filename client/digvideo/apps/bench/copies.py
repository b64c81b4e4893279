"""Videos that no server has seen, so that indexing is real work and no one's own video is removed."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from digvideo.sdk.client import Client
from digvideo.wire.errors import VideoNotFound
from digvideo.wire.replies import Video
from digvideo.wire.video_id import id_of_file

_EMPTY_BOX = b"\0\0\0\x18free"  # of 24 bytes. MP4 allows it at the end, and other formats pass over it


@contextmanager
def stored_copy(client: Client, file: Path) -> Iterator[Video]:
    """A video's id is its content's hash, so a few more bytes at the end make it another."""
    video_id = None
    try:
        with tempfile.TemporaryDirectory(prefix="digvideo-bench-") as folder:
            with shutil.copyfile(file, Path(folder, f"bench-{file.name[-50:]}")).open("ab") as copy:
                copy.write(_EMPTY_BOX + secrets.token_bytes(16))
            video_id = id_of_file(Path(copy.name))
            video = client.upload(copy.name)
        yield video
    finally:
        if video_id:
            with suppress(VideoNotFound):  # then it drops what an upload that was cut short has left
                client.remove(video_id)
