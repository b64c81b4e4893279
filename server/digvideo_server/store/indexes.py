"""A video's scenes, r-frame pictures and embeddings, kept for each recipe that was asked for."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from digvideo.wire import Scene
from digvideo_server import telemetry
from digvideo_server.arrays import Floats
from digvideo_server.outcomes import is_out_of_space
from digvideo_server.recipes import EvenRecipe, SceneRecipe
from digvideo_server.store.files import drafting, read_arrays, write_arrays, write_whole
from digvideo_server.store.keys import origin_of
from digvideo_server.store.locks import locked_folder, to_the_end
from digvideo_server.store.partial import Partial, spans_to_do
from digvideo_server.store.videos import StoredVideo
from digvideo_server.video.workers import WORKERS

_PREVIEWS = "previews.zip"
_LEAST_AT_ONCE, _MOST_AT_ONCE = 4 * WORKERS, 256  # r-frames, decoded before any is kept


@dataclass(frozen=True)
class Index:
    edges_s: Floats
    r_frames_s: Floats
    r_frame_vectors: Floats  # for the shortlist; empty if the recipe has no encoder for one
    damaged_s: Floats  # where decoding the samples met damage

    def scenes(self) -> list[Scene]:
        rows = zip(self.edges_s[:-1], self.edges_s[1:], self.r_frames_s, strict=True)
        return [Scene(start_s=start_s, end_s=end_s, frame_s=frame_s) for start_s, end_s, frame_s in rows]


class IndexFolder:
    def __init__(self, video: StoredVideo, recipe: SceneRecipe | EvenRecipe) -> None:
        self.recipe, self._origin, self._video = recipe, origin_of(recipe), video
        self._path = video.folder / "indexes" / self._origin.key()
        self.partial = Partial(self._path.with_suffix(".partial"))

    def lock(self) -> AbstractAsyncContextManager[object]:
        """Held while the index or its pictures are made, so that requests share the work."""
        self._path.mkdir(exist_ok=True)
        return locked_folder(self._path)

    def load(self) -> Index | None:
        path = self._path / "index.npz"
        return Index(**read_arrays(path)) if path.exists() else None

    def save(self, index: Index, previews: Iterable[tuple[int, bytes]] | None) -> None:
        """With small pictures of the r-frames, by scene. They go in one file, which takes one sync."""
        if previews:
            with drafting(self._path / _PREVIEWS) as draft, ZipFile(draft, "w") as archive:
                for scene, jpeg in previews:
                    archive.writestr(f"{scene}.jpg", jpeg)
        write_whole(self._path / "recipe.json", self._origin.model_dump_json(indent=1).encode())
        write_arrays(self._path / "index.npz", **vars(index))  # now the index exists
        self.partial.clear()

    def previews(self, scenes: Sequence[int]) -> dict[int, bytes]:
        """Only an r-frame that was a sample has one."""
        if not (path := self._path / _PREVIEWS).exists():
            return {}
        with ZipFile(path) as archive:
            names = set(archive.namelist())
            return {scene: archive.read(f"{scene}.jpg") for scene in scenes if f"{scene}.jpg" in names}

    async def r_frames(self, index: Index, scenes: Sequence[int]) -> list[bytes]:
        """Each is decoded when it is first needed, and then kept."""
        paths = [self._path / f"{scene}.jpg" for scene in scenes]
        decoded: dict[Path, bytes] = {}
        if not all(path.exists() for path in paths):
            async with self.lock():
                missing = {p: scene for p, scene in zip(paths, scenes, strict=True) if not p.exists()}
                names, times_s = list(missing), index.r_frames_s[list(missing.values())]
                for span in spans_to_do(len(missing), [], _LEAST_AT_ONCE, _MOST_AT_ONCE):
                    jpegs = await self._video.file.jpegs(times_s[span], self.recipe.r_frame_pixels)
                    self._video.check()
                    decoded |= (files := dict(zip(names[span.start : span.stop], jpegs, strict=True)))
                    await to_the_end(_keep, files)
        return [decoded.get(path) or path.read_bytes() for path in paths]


def _keep(files: Mapping[Path, bytes]) -> None:
    try:
        for path, content in files.items():
            write_whole(path, content)
    except OSError as error:
        if not is_out_of_space(error):
            raise
        telemetry.log("the disk is full, so r-frames will be decoded again", logging.WARNING)
