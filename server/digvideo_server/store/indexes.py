"""A video's scenes, r-frame pictures and embeddings, kept for each recipe that was asked for."""

from dataclasses import dataclass
from pathlib import Path

from filelock import AsyncFileLock

from digvideo.wire import Scene
from digvideo_server.arrays import Floats
from digvideo_server.recipes import IndexRecipe
from digvideo_server.store.files import read_arrays, write_arrays, write_whole
from digvideo_server.store.videos import StoredVideo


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
    def __init__(self, video: StoredVideo, recipe: IndexRecipe) -> None:
        self._recipe = recipe
        self._path = video.folder / "indexes" / recipe.key()

    def lock(self) -> AsyncFileLock:
        """Held while the index is made, against other requests, Triton models and servers."""
        self._path.mkdir(exist_ok=True)
        return AsyncFileLock(self._path / "lock")

    def load(self) -> Index | None:
        path = self._path / "index.npz"
        return Index(**read_arrays(path)) if path.exists() else None

    def save(self, index: Index) -> None:
        write_whole(self._path / "recipe.json", self._recipe.model_dump_json(indent=1).encode())
        write_arrays(self._path / "index.npz", **vars(index))  # last: now the index exists

    def r_frame(self, scene: int) -> bytes:
        return self._r_frame_path(scene).read_bytes()

    def save_r_frame(self, scene: int, jpeg: bytes) -> None:
        write_whole(self._r_frame_path(scene), jpeg)

    def _r_frame_path(self, scene: int) -> Path:
        return self._path / f"{scene}.jpg"
