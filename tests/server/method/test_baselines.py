import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digvideo_server.method import coverage
from digvideo_server.method.baselines import aks, clip_score, even_edges, fixed_rate, qframe

SHOWN_S = np.arange(100) / 10


def test_aks_takes_the_best_frames_where_they_stand_out():
    scores = np.zeros(64)
    scores[10:14] = 1
    assert aks(scores, 4).tolist() == [10, 11, 12, 13]


def test_aks_gives_each_bin_its_best_frame_where_none_stand_out():
    assert aks(np.arange(16.0), 4).tolist() == [3, 7, 11, 15]


def test_aks_judges_each_half_apart():
    scores = np.zeros(32)
    scores[[1, 2]], scores[16:] = 1, np.linspace(0.2, 0.3, 16)
    assert aks(scores, 4).tolist() == [1, 2, 23, 31]


def test_qframe_draws_in_proportion_to_the_softmax():
    similarities = np.array([0, 0.008 * np.log(3)])
    assert np.mean([qframe(similarities, 1, seed)[0] for seed in range(2000)]) == pytest.approx(
        0.75, abs=0.03
    )


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=200), st.integers(1, 70))
def test_both_spend_the_whole_budget_on_distinct_frames(similarities, budget):
    for chosen in (aks(np.array(similarities), budget), qframe(np.array(similarities), budget, 0)):
        assert chosen.tolist() == sorted(set(chosen))
        assert len(chosen) == min(budget, len(similarities))


def test_clipscore_is_never_negative():
    assert clip_score(np.array([-0.1, 0.25])).tolist() == [0, 25]


def test_even_parts_and_a_fixed_rate_repeat_no_frame():
    assert even_edges(SHOWN_S, 10, 4, None).tolist() == [0, 2.5, 5, 7.5, 10]
    assert even_edges(SHOWN_S, 10, None, 0.2).tolist() == [0, 5, 10]
    assert len(even_edges(SHOWN_S, 10, 1000, None)) == 101
    assert fixed_rate(SHOWN_S, 10, 0.25).tolist() == [0, 4, 8]
    assert fixed_rate(SHOWN_S, 10, 50).tolist() == SHOWN_S.tolist()


def test_even_parts_and_a_fixed_rate_pass_over_a_lead_in_and_a_pause():
    shown_s = np.append(np.arange(100, 108), np.arange(7200, 7208)).astype(float)
    assert even_edges(shown_s, 7208, 4, None).tolist() == [0, 104, 7200, 7204, 7208]
    assert even_edges(shown_s, 7208, None, 0.5).tolist() == [
        0,
        101,
        103,
        105,
        107,
        7200,
        7202,
        7204,
        7206,
        7208,
    ]
    assert fixed_rate(shown_s, 7208, 1).tolist() == shown_s.tolist()


def test_loc_and_glc_follow_the_papers_formulas():
    assert coverage.neighbours(SHOWN_S, np.array([1.0, 4, 7]))[1].tolist() == [2.5, 3.5, 4.5, 5.5]
    x, y, z = np.eye(3)
    assert coverage.local_coverage(np.array([x, y]), np.array([[x, x, x, y], [y, z, z, z]])) == 0.5
    assert coverage.global_coverage(np.array([x, y]), np.array([x, y, y, z])) == 0.75
