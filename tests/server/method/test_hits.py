"""From a library's entries to a few distinct moments."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digvideo.wire.replies import Hit
from digvideo_server.method import hits
from digvideo_server.method.codes import Coded
from digvideo_server.method.hits import Entry, Match

seeds = st.integers(0, 2**32 - 1)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def hit(start_s, score, kind="frame", video_id="a", length_s=0):
    return Hit(kind=kind, video_id=video_id, name="", start_s=start_s, end_s=start_s + length_s, score=score)


@given(seeds)
def test_codes_keep_products_though_one_dimension_dwarfs_the_rest(seed):
    vectors = np.random.default_rng(seed).normal(size=(21, 384))
    vectors[:, 7] += 15
    query, *rows = unit(vectors)
    query[7], coded = 0, Coded.of(np.array(rows))
    assert coded.products(query) == pytest.approx(rows @ query, abs=1e-3)
    assert coded.vector(3) @ rows[3] == pytest.approx(1, abs=0.01)


@given(seeds, st.integers(1, 200), st.integers(1, 20))
def test_candidates_are_the_best_of_all_blocks(seed, blocks, count):
    similarities, words = np.random.default_rng(seed).random((2, blocks, 3))
    ids = np.arange(3 * blocks).reshape(-1, 3)
    found = hits.candidates(map(hits.Scored, ids, similarities, words), count)
    orders = (by.ravel().argsort() for by in (similarities, hits.nearness_of(words, similarities)))
    assert set(found.ids) == {n for order in orders for n in order[-count:]}
    assert found.similarities.tolist() == similarities.ravel()[found.ids].tolist()


@given(
    st.lists(st.builds(hit, st.floats(0, 100), st.floats(0, 1), video_id=st.sampled_from("ab")), max_size=30)
)
def test_hits_are_apart_and_the_best_first(found):
    kept = hits.distinct(hits.corroborated([(one, np.ones(1)) for one in found]), 10)
    assert [one.score for one in kept] == sorted((one.score for one in kept), reverse=True)
    assert all(a.video_id != b.video_id or abs(a.start_s - b.start_s) >= 5 for a, b in combinations(kept, 2))
    assert bool(kept) or all(one.score < 0.051 for one in found)


def test_a_shot_that_comes_back_gives_way_to_another():
    shot, other = np.eye(2)
    found = [(hit(0, 0.6), shot), (hit(100, 0.59), shot), (hit(200, 0.5), other)]
    assert [one.start_s for one in hits.distinct(found, 3)] == [0, 200, 100]


def test_only_another_kind_at_the_same_moment_corroborates():
    found = [hit(0, 0.5), hit(1, 0.5, "speech"), hit(50, 0.5), hit(51, 0.5), hit(50, 0.5, "text", "b")]
    scores = [one.score for one, _ in hits.corroborated([(one, None) for one in found])]
    assert [score > 0.5 for score in scores] == [True, True, False, False, False]


def test_a_slide_that_grows_is_one_moment_of_a_minute_at_most():
    texts = ["Bees", "Bees swarm", "Bees swarm in May", "Bees swarm in May too", "Wasps"]
    matches = [Match("a", Entry(20 * n, 20 * n + 20, text), None, 0, 0) for n, text in enumerate(texts)]
    assert sorted(match.entry[:3] for match in hits.worth_ranking(matches, 10)) == [
        (0, 60, "Bees swarm in May"),
        (60, 80, "Bees swarm in May too"),
        (80, 100, "Wasps"),
    ]


def test_the_end_is_a_tracks_last_entries():
    assert np.flatnonzero(hits.at_places(np.arange(9), 9, [1])).tolist() == [7, 8]
