"""Where a track is kept: whole or, until then, in pieces that a later try goes on from."""

import shutil
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any

from digvideo_server.core.arrays import Tensors
from digvideo_server.core.files import read_arrays, write_arrays, write_whole
from digvideo_server.core.frozen import Frozen
from digvideo_server.library.locks import locked_folder
from digvideo_server.library.videos import StoredVideo

Piece = dict[str, Any]  # arrays by name, for a span of a stage's items

TRACKS, ARRAYS_FILE, ORIGIN_FILE = "indexes", "index.npz", "recipe.json"


class TrackFolder:
    def __init__(self, video: StoredVideo, origin: Frozen) -> None:
        self.video, self._origin, self.path = video, origin, video.folder / TRACKS / origin.key()
        self._partial = self.path.with_suffix(".partial")

    def lock(self) -> AbstractAsyncContextManager[object]:
        """Held while anything in it is made, so that requests share the work."""
        self.path.mkdir(exist_ok=True)
        return locked_folder(self.path)

    def load(self) -> Tensors | None:
        return read_arrays(path) if (path := self.path / ARRAYS_FILE).exists() else None

    def save(self, arrays: Tensors) -> None:
        write_whole(self.path / ORIGIN_FILE, self._origin.model_dump_json(indent=1).encode())
        write_arrays(self.path / ARRAYS_FILE, **arrays)  # now the track exists
        self.drop_pieces()

    def spans(self, stage: str) -> list[range]:
        """Of the pieces that there are, in order."""
        bounds = (path.name.split(".")[1:3] for path in self._partial.glob(f"{stage}.*.npz"))
        return [range(start, stop) for start, stop in sorted((int(a), int(b)) for a, b in bounds)]

    def pieces(self, stage: str, at_hand: Mapping[range, Piece]) -> list[tuple[Piece, Path]]:
        """In order, each with the file in which its previews lie end to end."""
        paths = {span: self._piece(stage, span) for span in self.spans(stage)}
        return [
            (at_hand.get(span) or read_arrays(path), path.with_suffix(".jpegs"))
            for span, path in paths.items()
        ]

    def keep_piece(self, stage: str, span: range, piece: Piece) -> None:
        self._partial.mkdir(exist_ok=True)
        if previews := piece.pop("previews", []):
            write_whole(self._piece(stage, span).with_suffix(".jpegs"), *previews)
        write_arrays(self._piece(stage, span), **piece)  # last: now the piece exists

    def scratch(self, name: str) -> Path:
        """A file that lasts as long as the pieces."""
        self._partial.mkdir(exist_ok=True)
        return self._partial / name

    def drop_pieces(self) -> None:
        shutil.rmtree(self._partial, ignore_errors=True)

    def _piece(self, stage: str, span: range) -> Path:
        return self._partial / f"{stage}.{span.start}.{span.stop}.npz"


def spans_to_do(count: int, done: list[range], least: int, most: int) -> list[range]:
    """They start small and double, so that even a brief try finishes some. Each is a multiple of `least`."""
    spans, start, size = [], 0, least
    for finished in [*done, range(count, count)]:
        while start < finished.start:
            spans.append(range(start, start := min(start + size, finished.start)))
            size = min(2 * size, max(most - most % least, least))
        start = finished.stop
    return spans
