"""Get a file to the server, sending only the bytes that it lacks."""

import hashlib
from pathlib import Path

from digvideo import actions, limits
from digvideo.errors import InvalidRequest, ServerError
from digvideo.exchange import Exchange
from digvideo.files import printable
from digvideo.known_ids import KnownId
from digvideo.video_id import id_of
from digvideo.wire import Offered, Video


async def upload(exchange: Exchange, path: Path) -> Video:
    try:
        return await _send(exchange, path)
    except InvalidRequest:  # the server dropped the upload: what an earlier try had left was wrong
        KnownId(path).forget()
        return await _send(exchange, path)


async def _send(exchange: Exchange, path: Path) -> Video:
    limits.check_size(size_bytes := path.stat().st_size)
    video_id, name = await _id_of(exchange, path), printable(path.name)
    offer = actions.Offer(video_id=video_id, name=name, path=printable(path.resolve()), size_bytes=size_bytes)
    offered = await exchange.act(offer, Offered)
    if offered.video:
        return offered.video
    if not (upload_id := offered.upload_id):
        raise ServerError("the server neither has the video nor takes it")
    offset = offered.offset
    async for chunk in exchange.read(path, "upload", offset):
        written = await exchange.act(actions.Write(upload_id=upload_id, offset=offset), Offered, data=chunk)
        if written.video:  # another client was sending the same file, and has finished
            return written.video
        offset += len(chunk)
    return await exchange.act(actions.Commit(upload_id=upload_id, video_id=video_id, name=name), Video)


async def _id_of(exchange: Exchange, path: Path) -> str:
    if video_id := (known := KnownId(path)).get():
        return video_id
    digest = hashlib.sha256()
    async for chunk in exchange.read(path, "read"):
        digest.update(chunk)
    known.set(video_id := id_of(digest.hexdigest()))
    return video_id
