"""Finding texts by their words, with SQLite's FTS5: in a video's lines, or in a whole library's."""

import math
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from digvideo_server.core.arrays import Floats, Indices
from digvideo_server.method.wording import topic_words, words_of

# Marks are parts of words in many scripts.
TABLE = "words USING fts5(text, tokenize = 'porter unicode61 categories ''L* N* M*''')"
_COMMON = 30_000  # texts. A word that more of them hold tells nothing, and takes long to look up.
_HOLDERS = "SELECT group_concat(rowid) FROM (SELECT rowid FROM words(?) LIMIT ?)"


class Shares(NamedTuple):
    """The share of a query's words that each text holds, where rare words count for more."""

    ids: Indices  # in order, and only of the texts that hold any
    shares: Floats

    def of(self, run: Indices) -> Floats:
        """For consecutive ids."""
        held, shares = slice(*self.ids.searchsorted([run[0], run[-1] + 1])), np.zeros(len(run))
        shares[self.ids[held] - run[0]] = self.shares[held]
        return shares


def add(index: sqlite3.Connection, texts: Iterable[tuple[int, str]]) -> None:
    spaced = ((text_id, " ".join(words_of(text))) for text_id, text in texts)
    index.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", spaced)


def shares(index: sqlite3.Connection, words: Sequence[str], phrases: Sequence[str] = ()) -> Shares:
    """A phrase counts as one more word, if any text has it."""
    holders = [_holders(index, word) for word in words]
    holders += [ids for phrase in phrases if phrase not in words and len(ids := _holders(index, phrase))]
    holders = [ids for ids in holders if len(ids) < _COMMON]
    if not any(map(len, holders)):
        return Shares(np.empty(0, np.intp), np.empty(0))
    (count,) = index.execute("SELECT count(*) FROM words_docsize").fetchone()
    rarities = np.array([math.log1p(count / max(len(ids), 1)) for ids in holders])
    ids, places = np.unique(np.concatenate(holders), return_inverse=True)
    weights = (rarities / rarities.sum()).repeat(list(map(len, holders)))
    return Shares(ids, np.bincount(places, weights).astype(float))


def by_words(queries: Sequence[str], texts: Sequence[str]) -> Floats:
    """A row of shares for each query."""
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(f"CREATE VIRTUAL TABLE {TABLE}")
        add(index, enumerate(texts))
        return np.array([shares(index, topic_words(query)).of(np.arange(len(texts))) for query in queries])


def _holders(index: sqlite3.Connection, phrase: str) -> Indices:
    (ids,) = index.execute(_HOLDERS, [f'"{phrase}"', _COMMON]).fetchone()
    return np.fromstring(ids or "", np.intp, sep=",")
