"""What a track is. It is made on first need, and again when anything that decides it changes."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Self

import numpy as np
from pydantic import SerializeAsAny

from digvideo_server.core import memory, telemetry
from digvideo_server.core.arrays import Tensors
from digvideo_server.core.concurrency import Report
from digvideo_server.core.failures import is_out_of_space
from digvideo_server.core.frozen import Frozen
from digvideo_server.indexing.job import Job
from digvideo_server.library.locks import to_the_end
from digvideo_server.library.tracks import TrackFolder
from digvideo_server.library.videos import StoredVideo
from digvideo_server.media import timeline
from digvideo_server.media.shelves import shelves
from digvideo_server.models.served import Models

_INDEX_VERSION = 1  # raise it when the same fields and constants come to give another track


class Track[T](Frozen):
    """Its fields are its settings."""

    @abstractmethod
    def modules(self) -> Sequence[ModuleType]:
        """Those whose constants can change it. They are found and not listed, so none can be forgotten."""

    def of(self, folder: Path) -> Self:
        """With whatever else decides it, that is stored in this video's folder."""
        return self

    @abstractmethod
    async def make(self, job: Job) -> Tensors: ...

    @abstractmethod
    def open(self, folder: TrackFolder, arrays: Tensors) -> T: ...


class Origin(Frozen):
    recipe: SerializeAsAny[Frozen]
    constants: dict[str, object]
    reader_version: int
    index_version: int = _INDEX_VERSION


def origin_of[T](track: Track[T]) -> Origin:
    constants = {
        f"{module.__name__.rpartition('.')[2]}.{name}": value
        for module in track.modules()
        for name, value in sorted(vars(module).items())
        if name.isupper() and isinstance(value, int | float | str | tuple)
    }
    return Origin(recipe=track, constants=constants, reader_version=timeline.READER_VERSION)


async def load_or_make[T](track: Track[T], video: StoredVideo, models: Models, report: Report) -> T:
    arrays = (folder := TrackFolder(video, origin_of(track := track.of(video.folder)))).load()
    telemetry.looked_up("index", hits=arrays is not None, misses=arrays is None)
    if arrays is None:
        async with folder.lock():  # another request may have made it meanwhile
            arrays = folder.load() or await _make(track, Job(folder, models, report))
    return _opened(track, folder, arrays)


def load_if_made[T](track: Track[T], video: StoredVideo) -> T | None:
    arrays = (folder := TrackFolder(video, origin_of(track.of(video.folder)))).load()
    return None if arrays is None else _opened(track, folder, arrays)


def _opened[T](track: Track[T], folder: TrackFolder, arrays: Tensors) -> T:
    folder.video.file.damaged_s.update(arrays.pop("damaged_s"))
    return track.open(folder, arrays)


async def _make[T](track: Track[T], job: Job) -> Tensors:
    try:
        arrays = await track.make(job) | {"damaged_s": np.array(sorted(job.file.damaged_s))}
        await to_the_end(job.folder.save, arrays)
    except OSError as error:
        if is_out_of_space(error):
            await to_the_end(job.folder.drop_pieces)
        raise
    memory.give_back()
    shelves().give_back()
    for (kind, reason), count in job.decoded.items():
        telemetry.log(f"video={job.folder.video.video.video_id} {count} samples decoded in {kind} ({reason})")
    return arrays


async def needed[T](track: Track[T], job: Job) -> T:
    """One that another is made from."""
    return await load_or_make(track, job.folder.video, job.models, job.report)
