"""Which tracks each video has, and the search index brought up to date with them.

Nothing tells it of a new track. It looks, so that no crash and no other server can leave it behind.
"""

import asyncio
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from digvideo.wire.names import Kind
from digvideo.wire.replies import Video
from digvideo_server.core.arrays import Floats
from digvideo_server.core.concurrency import Report
from digvideo_server.core.files import read_arrays
from digvideo_server.indexing.lines import open_lines
from digvideo_server.indexing.track import Track, origin_of
from digvideo_server.library import subtitles
from digvideo_server.library.search_index import TrackName
from digvideo_server.library.tracks import ARRAYS_FILE, ORIGIN_FILE, TRACKS
from digvideo_server.library.videos import Store
from digvideo_server.method.hits import MOMENT_S, Entry
from digvideo_server.models.weights import Weights

# For each kind, a field that its recipes have, and the one that names the encoder of their vectors.
_MARKS: dict[Kind, tuple[str, str]] = {
    "pictures": ("r_frame_pixels", "shortlist_encoder"),
    "speech": ("english_speech", "sentence"),
    "text": ("rapidocr", "sentence"),
}


class Held(NamedTuple):
    name: TrackName
    kind: Kind
    is_current: (
        bool  # or else it was made with other settings, and stands in until the video is indexed again
    )


class Catalogue:
    def __init__(self, store: Store, tracks: Mapping[Kind, Track[Any]]) -> None:
        self._store, self.tracks = store, tracks
        self._keys = lru_cache(maxsize=100_000)(self._current_keys)
        self._kinds: dict[str, Kind | None] = {}  # by key
        self._updating = asyncio.Lock()

    def described(self, video: Video) -> Video:
        indexed = [track.kind for track in self._held(video.video_id) if track.is_current]
        return video.model_copy(update={"indexed": indexed})

    async def update(self, video_ids: Iterable[str], report: Report) -> list[Held]:
        """These videos' tracks, which are all in the search index once this returns."""
        held = await asyncio.to_thread(lambda: [track for one in video_ids for track in self._held(one)])
        known = await asyncio.to_thread(self._store.search_index.tracks)
        for done, track in enumerate(missing := [track for track in held if track.name not in known]):
            report("search", done, len(missing))
            async with self._updating:  # SQLite's writers wait by sleeping
                await asyncio.to_thread(self._add, track)
        return held

    def _add(self, track: Held) -> None:
        with suppress(FileNotFoundError):  # the video has just been removed
            arrays = read_arrays(
                self._store.folder(track.name.video_id) / TRACKS / track.name.key / ARRAYS_FILE
            )
            self._store.search_index.add(track.name, *entries_of(track.kind, arrays))

    def _held(self, video_id: str) -> list[Held]:
        folder = self._store.folder(video_id)
        try:
            current = self._keys(folder, subtitles.stamp(folder))
            made = _whole_tracks(f"{folder}/{TRACKS}")
            keys = {self._kind(folder, key): key for key in made if key not in current.values()}
        except FileNotFoundError:
            return []
        keys |= {kind: key for kind, key in current.items() if key in made}
        return [Held(TrackName(video_id, keys[k]), k, keys[k] == current[k]) for k in current if k in keys]

    def _current_keys(self, folder: Path, _subtitles: str) -> dict[Kind, str]:
        return {kind: origin_of(track.of(folder)).key() for kind, track in self.tracks.items()}

    def _kind(self, folder: Path, key: str) -> Kind | None:
        """None unless our queries' vectors can be compared with its own."""
        if key not in self._kinds:
            origin = json.loads((folder / TRACKS / key / ORIGIN_FILE).read_bytes())
            recipe = origin.get("recipe", origin)  # the first releases wrote the recipe alone
            fitting = (
                kind
                for kind, (mark, encoder) in _MARKS.items()
                if mark in recipe and _is_same(recipe.get(encoder), getattr(self.tracks[kind], encoder))
            )
            self._kinds[key] = next(fitting, None)
        return self._kinds[key]


def _is_same(stored: dict[str, Any] | None, ours: Weights) -> bool:
    """At any precision."""
    return stored is not None and stored["revision"] == ours.revision


def _whole_tracks(folder: str) -> list[str]:
    """Their keys, the oldest first."""
    made_ns = {}
    for key in os.listdir(folder):  # noqa: PTH208 - every search does this for every video, and paths are slow
        with suppress(FileNotFoundError, NotADirectoryError):
            made_ns[key] = os.stat(f"{folder}/{key}/{ARRAYS_FILE}").st_mtime_ns  # noqa: PTH116
    return sorted(made_ns, key=made_ns.__getitem__)


def entries_of(kind: Kind, arrays: dict[str, Any]) -> tuple[list[Entry], Floats]:
    if kind == "pictures":
        return [Entry(time_s, time_s) for time_s in arrays["r_frames_s"].tolist()], arrays["r_frame_vectors"]
    lines = open_lines(arrays)
    entries = [
        Entry(p.start_s, min(p.end_s, p.start_s + MOMENT_S), p.text, p.translated) for p in lines.passages
    ]
    order = sorted(range(len(entries)), key=lambda n: entries[n].start_s)  # translations come last in a track
    return [entries[n] for n in order], lines.vectors[order]
