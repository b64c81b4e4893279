"""The search index's file: what is left in it, and what becomes of it in a crash or between servers."""

import asyncio
import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from digvideo_server.indexing.catalogue import Catalogue
from digvideo_server.library.search_index import Lost, SearchIndex, Sought, TrackName
from digvideo_server.library.sweep import sweep
from digvideo_server.library.videos import Store
from digvideo_server.method.codes import Coded
from digvideo_server.method.hits import Entry
from digvideo_server.pipeline.methods import searched_tracks

FORK = multiprocessing.get_context("fork")


def track(root, number, count=300):
    """A stored video's track, each of whose entries has a word that no other has."""
    name = TrackName(f"{number:032x}", "key")
    (folder := root / "videos" / name.video_id).mkdir(parents=True, exist_ok=True)
    (folder / "video.json").touch()
    entries = [Entry(n, n + 1, f"common w{number}x{n}z") for n in range(count)]
    vectors = np.random.default_rng(number).normal(size=(count, 384))
    return name, entries, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def files_of(index):
    return b"".join(path.read_bytes() for path in index.path.parent.iterdir())


@pytest.fixture
def index(tmp_path):
    return SearchIndex(tmp_path)


def test_entries_are_found_by_meaning_and_by_words_and_only_in_the_tracks_named(index, tmp_path):
    for one in (tracks := [track(tmp_path, number) for number in range(3)]):
        index.add(*one)
    (first, second, third), (_, entries, vectors) = (name for name, *_ in tracks), tracks[1]
    found = index.find([first, second], Sought(vectors[290], ["w0x7z"], ["in no text"]), 1)
    assert [(match.video_id, match.entry) for match in found] == [
        (first.video_id, tracks[0][1][7]),
        (second.video_id, entries[290]),
    ]
    assert found[1].vector @ vectors[290] == pytest.approx(1, abs=0.01)
    assert {match.video_id for match in index.find([third], Sought(vectors[290]), 5)} == {third.video_id}


def test_a_removed_video_leaves_no_word_and_no_vector(index, tmp_path):
    for one in (tracks := [track(tmp_path, number, 3000) for number in range(6)]):
        index.add(*one)
    name, _, vectors = tracks[2]
    traces = [b"w2x", name.video_id.encode(), Coded.of(vectors[:256]).codes[:64]]
    assert all(trace in files_of(index) for trace in traces)
    shutil.rmtree(tmp_path / "videos" / name.video_id)  # as a crash or an older server would leave it
    sweep(tmp_path)
    index.add(*tracks[2])  # by a search that had read the track just before
    assert [trace for trace in traces if trace in files_of(index)] == []
    kept = [name for name, *_ in tracks]
    assert [m.entry.text for m in index.find(kept, Sought(np.zeros(384), ["w3x9z"]), 1) if m.words] == [
        "common w3x9z"
    ]


def test_a_track_is_whole_or_absent_after_kill_9(index, tmp_path):
    class Fatal(np.ndarray):
        def __getitem__(self, rows):
            if isinstance(rows, slice) and rows.start > 15_000:  # when much has reached the file
                os.kill(os.getpid(), signal.SIGKILL)
            return np.asarray(self)[rows]

    index.add(*(kept := track(tmp_path, 0)))
    name, entries, vectors = track(tmp_path, 1, 16_000)
    (writer := FORK.Process(target=index.add, args=(name, entries, vectors.view(Fatal)))).start()
    writer.join()
    assert (writer.exitcode, b"w1x" in files_of(index)) == (-signal.SIGKILL, True)
    assert (list(index.tracks()), b"w1x" in files_of(index)) == ([kept[0]], False)
    index.add(name, entries, vectors)
    assert index.find([name], Sought(vectors[-1]), 1)[0].entry == entries[-1]


def test_several_servers_fill_one_index_at_once(index, tmp_path):
    def fill():
        for one in tracks:
            index.add(*one)

    tracks = [track(tmp_path, number) for number in range(6)]
    for server in (servers := [FORK.Process(target=fill) for _ in range(3)]):
        server.start()
    assert [server.join() or server.exitcode for server in servers] == [0] * 3
    assert len(index.find(list(index.tracks()), Sought(np.zeros(384)), 9999)) == 6 * 300


@pytest.mark.parametrize(
    "harm", [Path.unlink, lambda path: os.truncate(path, 50_000), lambda path: path.write_text("?" * 999)]
)
def test_a_lost_index_never_passes_for_an_empty_one(index, tmp_path, harm):
    index.add(*(one := track(tmp_path, 0)))
    harm(index.path)
    with pytest.raises(Lost):
        index.find([one[0]], Sought(one[2][0]), 1)
    index.add(*one)
    assert index.find([one[0]], Sought(one[2][0]), 1)[0].entry == one[1][0]


@pytest.mark.parametrize("release", ["1", "330d023"])
def test_an_older_stores_scenes_are_searched_until_they_are_made_again(tmp_path, local, release):
    store = Store(shutil.copytree(Path(__file__).parents[2] / "stores" / release, tmp_path / "store"))
    held = asyncio.run(Catalogue(store, searched_tracks(local)).update(store.ids(), lambda *_: None))
    assert {(name.video_id, kind, is_current) for name, kind, is_current in held} == {
        (video_id, "pictures", False) for video_id in store.ids()
    }
    found = store.search_index.find([one.name for one in held], Sought(np.ones(768)), 99)
    assert {match.video_id for match in found} == store.ids()
