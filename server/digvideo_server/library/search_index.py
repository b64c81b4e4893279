"""The search index: one SQLite file with the words and vectors of every video's tracks.

The tracks are the truth, so this file may be deleted at any time. It keeps a rollback journal, because a
write-ahead log does not work between machines, and it overwrites what it deletes.
"""

import errno
import logging
import sqlite3
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from digvideo.wire.errors import ServerBusy
from digvideo_server.core import telemetry
from digvideo_server.core.arrays import Floats
from digvideo_server.method import hits, word_index
from digvideo_server.method.codes import Coded
from digvideo_server.method.hits import Entry, Match

FOLDER = "search"
# An entry's id is its track's id, and then its own number in so many bits.
_NUMBER_BITS = 24
_BLOCK = 256  # vectors in a row of `blocks`: as floats, they still fit in a core's cache
_WAIT_S = 120
_SCHEMA = f"""
PRAGMA page_size = 32768;
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS tracks (id INTEGER PRIMARY KEY, video_id, key, entries, UNIQUE (video_id, key));
CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, start_s, end_s, text, translated);
CREATE TABLE IF NOT EXISTS blocks (id INTEGER PRIMARY KEY, steps, codes);
CREATE VIRTUAL TABLE IF NOT EXISTS {word_index.TABLE};
PRAGMA user_version = 1;
COMMIT;
"""


class TrackName(NamedTuple):
    video_id: str
    key: str


class Sought(NamedTuple):
    vector: Floats
    words: Sequence[str] = ()
    phrases: Sequence[str] = ()
    places: Sequence[float] = ()  # shares of a video's length


class Lost(Exception):
    """The file was damaged or deleted, and must be filled again."""


async def again_if_lost[T](work: Callable[[], Awaitable[T]]) -> T:
    """For work that starts by filling the index."""
    try:
        return await work()
    except Lost:
        telemetry.log("the search index was damaged or deleted, and is made again", logging.WARNING)
        return await work()


class SearchIndex:
    def __init__(self, root: Path) -> None:
        self._root, self.path = root, root / FOLDER / "index.sqlite"

    def tracks(self) -> dict[TrackName, int]:
        with self._transaction() as db:
            return _tracks(db)

    def add(self, name: TrackName, entries: Sequence[Entry], vectors: Floats) -> None:
        """The entries come in the order of their times."""
        with self._transaction("IMMEDIATE") as db:
            # `forget_removed` waits for this transaction, so it sees the track if the video goes later.
            if not self._is_stored(name.video_id):
                return
            added = db.execute(
                "INSERT OR IGNORE INTO tracks VALUES (NULL, ?, ?, ?) RETURNING id", (*name, len(entries))
            )
            for (track,) in added.fetchall():
                rows = [(number, *entry) for number, entry in enumerate(entries, track << _NUMBER_BITS)]
                db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", rows)
                word_index.add(db, ((row[0], row[3]) for row in rows if row[3]))
                for first in range(0, len(rows), _BLOCK):
                    block = Coded.of(vectors[first : first + _BLOCK])
                    db.execute("INSERT INTO blocks VALUES (?, ?, ?)", (rows[first][0], *block))

    def forget_removed(self) -> None:
        """Leave no trace of the videos that are no longer in the store."""
        if not self.path.exists():
            return
        with suppress(Lost), self._transaction("IMMEDIATE") as db:  # a lost index has no trace of any
            removed = [track for name, track in _tracks(db).items() if not self._is_stored(name.video_id)]
            for track in removed:
                db.execute("DELETE FROM tracks WHERE id = ?", [track])
                for table in "entries", "blocks", "words":
                    db.execute(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", _ids_of(track))
            if removed:  # FTS5's own secure delete leaves the start of some words in its B-tree
                db.execute("INSERT INTO words (words) VALUES ('optimize')")

    def find(self, among: Sequence[TrackName], sought: Sought, count: int) -> list[Match]:
        """Of all these tracks' entries, those that are nearest in meaning, and those with the words too."""
        with self._transaction() as db:
            known = _tracks(db)
            if any(name not in known and self._is_stored(name.video_id) for name in among):
                raise Lost
            video_ids = {known[name]: name.video_id for name in among if name in known}
            ids, similarities, words = hits.candidates(_scored(db, video_ids, sought), count)
            rows = zip(ids.tolist(), similarities.tolist(), words.tolist(), strict=True)
            return [Match(video_ids[n >> _NUMBER_BITS], *_entry(db, n), *scores) for n, *scores in rows]

    def _is_stored(self, video_id: str) -> bool:
        return (self._root / "videos" / video_id / "video.json").exists()

    @contextmanager
    def _transaction(self, mode: str = "") -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=_WAIT_S, isolation_level=None)) as db:
                db.execute("PRAGMA secure_delete = ON")
                if db.execute("PRAGMA user_version").fetchone() == (0,):
                    db.executescript(_SCHEMA)
                db.execute(f"BEGIN {mode}")
                yield db
                db.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def _explained(self, error: sqlite3.DatabaseError) -> Exception:
        if error.sqlite_errorname == "SQLITE_READONLY_DBMOVED":
            return Lost()
        match error.sqlite_errorcode & 0xFF:
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                self.path.unlink(missing_ok=True)
                return Lost()
            case sqlite3.SQLITE_FULL:
                return OSError(errno.ENOSPC, "no room for the search index")
            case sqlite3.SQLITE_BUSY:
                return ServerBusy("another server holds the search index; try again")
        return OSError(errno.EIO, f"the search index: {error}")


def _tracks(db: sqlite3.Connection) -> dict[TrackName, int]:
    return {TrackName(*name): track for track, *name in db.execute("SELECT id, video_id, key FROM tracks")}


def _ids_of(track: int) -> tuple[int, int]:
    return track << _NUMBER_BITS, (track + 1 << _NUMBER_BITS) - 1


def _scored(db: sqlite3.Connection, tracks: Iterable[int], sought: Sought) -> Iterator[hits.Scored]:
    """Block by block, so that memory does not grow with the library."""
    shares = word_index.shares(db, sought.words, sought.phrases)
    for track in tracks:
        start, end = _ids_of(track)
        for first, *block in db.execute("SELECT * FROM blocks WHERE id BETWEEN ? AND ?", (start, end)):
            similarities = Coded(*block).products(sought.vector)
            words = shares.of(ids := np.arange(first, first + len(similarities)))
            if sought.places:
                (count,) = db.execute("SELECT entries FROM tracks WHERE id = ?", [track]).fetchone()
                words += hits.at_places(ids - start, count, sought.places)
            yield hits.Scored(ids, similarities, words)


def _entry(db: sqlite3.Connection, entry_id: int) -> tuple[Entry, Floats]:
    _, *fields = db.execute("SELECT * FROM entries WHERE id = ?", [entry_id]).fetchone()
    block = db.execute("SELECT steps, codes FROM blocks WHERE id = ?", [entry_id - entry_id % _BLOCK])
    return Entry(*fields), Coded(*block.fetchone()).vector(entry_id % _BLOCK)
