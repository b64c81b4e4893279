"""Ask a question about an hours-long video; get the answer and the moments it rests on."""

import sys

from digvideo.wire.errors import (
    AccessDenied,
    DeadlineExceeded,
    DigvideoError,
    InvalidRequest,
    ServerBusy,
    ServerError,
    ServerUnavailable,
    StoreFull,
    UnreadableVideo,
    VideoNotFound,
)

# gRPC, NumPy and pydantic load on first use, which keeps `import digvideo` and `--help` quick.
_SDK = "async_client", "client", "endpoint", "results", "runtime.server"
__lazy_modules__ = [
    "digvideo.wire.pieces",
    "digvideo.wire.replies",
    "digvideo.wire.requests",
    *(f"digvideo.sdk.{module}" for module in _SDK),
]
if sys.version_info >= (3, 15):  # the server's Python reads this file too, on its way to `wire`
    from digvideo.sdk.async_client import AsyncClient
    from digvideo.sdk.client import Client
    from digvideo.sdk.endpoint import Tls
    from digvideo.sdk.results import Result, Selection
    from digvideo.sdk.runtime.server import local_server
    from digvideo.wire.pieces import Piece
    from digvideo.wire.replies import (
        Chapter,
        Chapters,
        Evidence,
        Frame,
        Hit,
        Hits,
        IndexedVideo,
        Line,
        Progress,
        Scene,
        Segment,
        Token,
        Transcript,
        Video,
    )
    from digvideo.wire.requests import Turn

__all__ = [
    "AccessDenied",
    "AsyncClient",
    "Chapter",
    "Chapters",
    "Client",
    "DeadlineExceeded",
    "DigvideoError",
    "Evidence",
    "Frame",
    "Hit",
    "Hits",
    "IndexedVideo",
    "InvalidRequest",
    "Line",
    "Piece",
    "Progress",
    "Result",
    "Scene",
    "Segment",
    "Selection",
    "ServerBusy",
    "ServerError",
    "ServerUnavailable",
    "StoreFull",
    "Tls",
    "Token",
    "Transcript",
    "Turn",
    "UnreadableVideo",
    "Video",
    "VideoNotFound",
    "local_server",
]
