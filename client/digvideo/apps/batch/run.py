"""Ask every job's question: video by video, so that caches hit, and enough at once to keep a server full."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Awaitable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from digvideo.apps.batch.journal import Job, Record
from digvideo.sdk.addresses.spelling import is_address
from digvideo.sdk.async_client import AsyncClient
from digvideo.sdk.known_ids import kept_id
from digvideo.wire.errors import AccessDenied, DigvideoError, InvalidRequest, ServerUnavailable
from digvideo.wire.replies import Selection

_LANE_WORKERS = 16  # a video keeps to one LMM replica, which this many questions fill
_UPLOADS_AT_ONCE = 4


async def run(
    client: AsyncClient, jobs: Sequence[Job], concurrency: int | None, timeout_s: float | None, record: Record
) -> None:
    """A job's own failure is recorded. One that all would meet ends the run, which can then be resumed."""
    capacity = await client.capacity()  # even if it is not needed, so that a wrong address fails here
    concurrency = concurrency or capacity.concurrency
    uploading = asyncio.Semaphore(_UPLOADS_AT_ONCE)

    async def upload(source: Path | str) -> str:
        async with uploading:
            if isinstance(source, str):
                return (await client.upload(source)).video_id
            kept = kept_id(source)  # of the file as it is before it is read
            kept.set(video_id := (await client.upload(source)).video_id)
            return video_id

    @cache
    def video_id(source: Path | str) -> Awaitable[str]:
        return asyncio.create_task(upload(source))

    async def ask(job: Job) -> Selection:
        if (row := job.row).fault:
            raise InvalidRequest(row.fault)
        is_sent = isinstance(row.source, Path) or is_address(row.source)
        video = await video_id(row.source) if is_sent else row.source
        call = client.ask if job.answer else client.select
        return await call(video, row.question, row.options, timeout_s=timeout_s, **job.settings)

    async def work(queue: Iterator[Job]) -> None:
        for job in queue:
            try:
                record(job, await ask(job))
            except ServerUnavailable, AccessDenied:
                raise
            except DigvideoError as error:
                record(job, error)

    lanes = _lanes(jobs, math.ceil(concurrency / _LANE_WORKERS))
    try:
        async with asyncio.TaskGroup() as workers:
            for n in range(concurrency):
                workers.create_task(work(chain(lanes[n % len(lanes)], *lanes)))  # then help the others
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    if left := sum(job.entry is None for job in jobs):  # a task group passes over a cancelled worker
        raise ServerUnavailable(f"{left} of {len(jobs)} questions were cut off; run the command again")


def _lanes(jobs: Sequence[Job], count: int) -> list[Iterator[Job]]:
    """Each goes through one video's jobs before it takes the next video that no lane has."""
    by_video = defaultdict(list)
    for job in jobs:
        by_video[job.row.source].append(job)
    videos = iter(by_video.values())
    return [chain.from_iterable(videos) for _ in range(count)]
