"""The largest videos that a server takes."""

from digvideo.wire.clock import clock
from digvideo.wire.errors import InvalidRequest, UnreadableVideo

MAX_BYTES = 200 * 10**9
MAX_DURATION_S = 48 * 3600
MAX_FRAMES = 12_000_000  # 48 hours at 60 a second, or 24 at 120
MAX_PIXELS = 8192 * 8192
MAX_SUBTITLE_BYTES, MAX_LINE_LETTERS = 16 << 20, 2000
MAX_CLIP_S = 3600


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_BYTES:
        raise UnreadableVideo(f"the file is larger than the limit of {MAX_BYTES // 10**9} GB")


def check_length(duration_s: float, frames: int) -> None:
    if duration_s > MAX_DURATION_S:
        raise UnreadableVideo(f"the video is longer than the limit of {MAX_DURATION_S // 3600} hours")
    if frames > MAX_FRAMES:
        raise UnreadableVideo(f"the video has more than the limit of {MAX_FRAMES:,} frames")


def check_clip(start_s: float, end_s: float) -> None:
    if end_s <= start_s:
        raise InvalidRequest(f"a clip must end after it starts (got {clock(start_s)} to {clock(end_s)})")
    if round(end_s - start_s, 6) > MAX_CLIP_S:
        raise InvalidRequest(
            f"a clip may last {MAX_CLIP_S // 60} minutes at most (got {clock(end_s - start_s)})"
        )


def check_picture(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableVideo(f"{width}x{height} is more than the limit of {MAX_PIXELS:,} pixels")
