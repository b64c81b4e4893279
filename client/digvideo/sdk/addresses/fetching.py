"""From an address to a video on the server, fetched only if its content is new."""

import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from digvideo.sdk.addresses.notes import NoteFile
from digvideo.sdk.addresses.origin import Origin
from digvideo.sdk.addresses.reach import Reach
from digvideo.sdk.addresses.spelling import checked_address, name_of, shown
from digvideo.sdk.call import Call
from digvideo.sdk.io_styles import Blocking, finish
from digvideo.sdk.transfers import again_if_dropped, send
from digvideo.wire.errors import DigvideoError, InvalidRequest, VideoNotFound
from digvideo.wire.replies import Video
from digvideo.wire.video_id import CHUNK_BYTES
from digvideo.wire.video_requests import Offer, Status


async def fetch(call: Call, address: str, reach: Reach) -> Video:
    if (address := checked_address(address)).startswith("s3://") and not reach.allows_s3(address):
        raise InvalidRequest(f"video: fetch_from does not allow {shown(address)}; give a presigned address")
    origin, notes = Origin(address, reach), NoteFile(address)
    while True:
        seen = notes.get()
        is_current = await call.on_a_loop(partial(origin.still_has, seen.version)) if seen else False
        if seen and is_current:
            with suppress(VideoNotFound):  # it was removed, or this is another server
                return await call.act(Status(video_id=seen.video_id), Video)
        async with notes.locked(call):
            if notes.get() == seen:  # or else another has just fetched it
                return await _copy(call, origin, notes)


async def _copy(call: Call, origin: Origin, notes: NoteFile) -> Video:
    # A server must be told the id first. The file has no name, so even `kill -9` leaves nothing behind.
    with tempfile.TemporaryFile(dir=notes.folder) as file:
        note = await call.on_a_loop(partial(origin.save, file, call.on_progress))
        offer = Offer(video_id=note.video_id, name=name_of(origin.address), size_bytes=file.tell())
        video = await again_if_dropped(partial(_send, call, offer, file))
    notes.set(note)
    return video


async def _send(call: Call, offer: Offer, file: IO[bytes]) -> Video:
    def read(offset: int) -> AsyncIterator[bytes]:
        file.seek(offset)
        return call.counted(iter(partial(file.read, CHUNK_BYTES), b""), "upload", offset, offer.size_bytes)

    return await send(call, offer, read)


def id_at(address: str) -> str | None:
    """Of what the address gives now or, if it gives nothing, what it last gave. No server is asked."""

    async def look() -> None:
        origin = Origin(address, Reach())
        if not ((seen := notes.get()) and await origin.still_has(seen.version)):
            with Path(os.devnull).open("wb") as nowhere:
                notes.set(await origin.save(nowhere, lambda _: None))

    try:
        notes = NoteFile(address := checked_address(address))
    except DigvideoError:
        return None
    with suppress(DigvideoError):
        finish(Blocking().on_a_loop(look))
    return note.video_id if (note := notes.get()) else None
