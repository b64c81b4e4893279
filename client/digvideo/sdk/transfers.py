"""Transfers that take many requests: a file to the server, and frames back."""

import hashlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

from digvideo.sdk.call import Call
from digvideo.sdk.known_ids import KnownId
from digvideo.sdk.subtitles import subtitles_beside
from digvideo.wire import limits
from digvideo.wire.errors import InvalidRequest, ServerError
from digvideo.wire.paths import printable
from digvideo.wire.replies import Frame, Frames, Offered, Reply, Video
from digvideo.wire.video_id import id_of
from digvideo.wire.video_requests import MAX_FRAMES_PER_FETCH, Commit, Fetch, Offer, Subtitle, Write


async def upload(call: Call, path: Path, may_read: Callable[[Path], bool]) -> Video:
    """Only the bytes that the server lacks are sent, and then any subtitles that lie beside the file."""
    video = await again_if_dropped(partial(_send_file, call, path), KnownId(path).forget)
    if files := subtitles_beside(path, may_read):
        await call.act(Subtitle(video_id=video.video_id, files=files, chosen=False), Reply)
    return video


async def again_if_dropped(
    attempt: Callable[[], Awaitable[Video]], forget: Callable[[], None] = lambda: None
) -> Video:
    """A server drops an upload if what an earlier try had left of it was wrong."""
    try:
        return await attempt()
    except InvalidRequest:
        forget()
        return await attempt()


async def _send_file(call: Call, path: Path) -> Video:
    limits.check_size(size_bytes := path.stat().st_size)
    video_id, name = await _id_of(call, path), printable(path.name)
    offer = Offer(video_id=video_id, name=name, path=printable(path.resolve()), size_bytes=size_bytes)
    return await send(call, offer, partial(call.read, path, "upload"))


async def send(call: Call, offer: Offer, read_from: Callable[[int], AsyncIterator[bytes]]) -> Video:
    offered = await call.act(offer, Offered)
    if offered.video:
        return offered.video
    if not (upload_id := offered.upload_id):
        raise ServerError("the server neither has the video nor takes it")
    offset = offered.offset
    async for chunk in read_from(offset):
        written = await call.act(Write(upload_id=upload_id, offset=offset), Offered, data=chunk)
        if written.video:  # another client was sending the same file, and has finished
            return written.video
        offset += len(chunk)
    return await call.act(Commit(upload_id=upload_id, video_id=offer.video_id, name=offer.name), Video)


async def _id_of(call: Call, path: Path) -> str:
    if video_id := (known := KnownId(path)).get():
        return video_id
    digest = hashlib.sha256()
    async for chunk in call.read(path, "read"):
        digest.update(chunk)
    known.set(video_id := id_of(digest.hexdigest()))
    return video_id


async def fetch_frames(
    call: Call, video_id: str, times_s: Sequence[float], max_pixels: int | None
) -> AsyncGenerator[Frame]:
    done = 0
    while len(next_s := times_s[done : done + MAX_FRAMES_PER_FETCH]):
        fetch = Fetch.checked({"video_id": video_id, "times_s": next_s, "max_pixels": max_pixels})
        for frame in (await call.act(fetch, Frames)).frames:
            done += 1
            yield frame
