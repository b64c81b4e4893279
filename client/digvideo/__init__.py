"""Ask a question about an hours-long video; get the answer and the moments it rests on."""

from importlib import import_module
from typing import TYPE_CHECKING

from digvideo.errors import (
    AccessDenied,
    DigvideoError,
    InvalidRequest,
    ServerError,
    ServerUnavailable,
    UnreadableVideo,
    VideoNotFound,
)

if TYPE_CHECKING:
    from digvideo.client import Client
    from digvideo.launch import local_server
    from digvideo.wire import Frame, IndexedVideo, Progress, Result, Scene, Segment, Selection, Video

__all__ = [
    "AccessDenied",
    "Client",
    "DigvideoError",
    "Frame",
    "IndexedVideo",
    "InvalidRequest",
    "Progress",
    "Result",
    "Scene",
    "Segment",
    "Selection",
    "ServerError",
    "ServerUnavailable",
    "UnreadableVideo",
    "Video",
    "VideoNotFound",
    "local_server",
]


def __getattr__(name: str) -> object:
    # gRPC, NumPy and pydantic load on first use, which keeps `import digvideo` and `--help` quick.
    if name not in __all__:
        raise AttributeError(f"module 'digvideo' has no attribute {name!r}")
    module = {"Client": "client", "local_server": "launch"}.get(name, "wire")
    return getattr(import_module(f"digvideo.{module}"), name)
