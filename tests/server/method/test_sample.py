import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digvideo_server.method.sample import choose_frames, frames_at, middles, ticks, tile, widen

EDGES_S = np.array([0, 1, 3, 6, 10, 15, 21, 28, 36.0])
SHOWN_S = np.arange(360) / 10


def test_a_window_of_zero_gives_exactly_the_selected_scenes_at_full_length():
    assert widen(EDGES_S, np.array([1, 4, 7]), window=0).tolist() == [[1, 3], [10, 15], [28, 36]]


def test_widened_scenes_unite_and_stop_at_the_ends():
    assert widen(EDGES_S, np.array([0, 3, 7]), window=1).tolist() == [[0, 15], [21, 36]]


def test_the_budget_is_spread_over_the_total_length_of_the_segments():
    assert choose_frames(SHOWN_S, np.array([[0, 2], [20, 26.0]]), 4).tolist() == [1, 21, 23, 25]


def test_a_kept_r_frame_takes_the_place_of_the_nearest_spread_frame():
    assert choose_frames(SHOWN_S, np.array([[0, 30.0]]), 3, np.array([14.9])).tolist() == [5, 14.9, 25]


def test_a_video_of_one_frame_gives_that_frame_once():
    assert choose_frames(np.zeros(1), np.array([[0, 0.04]]), 8, np.zeros(1)).tolist() == [0]


def test_a_budget_above_the_frames_there_are_gives_each_frame_once():
    assert choose_frames(SHOWN_S[:5], np.array([[0, 0.5]]), 32).tolist() == SHOWN_S[:5].tolist()


def test_a_held_frame_is_on_screen_until_the_next():
    assert frames_at(np.array([0, 1, 60.0]), np.array([0, 0.99, 1, 59, 70])).tolist() == [0, 0, 1, 1, 60]


def test_before_the_picture_starts_its_first_frame_stands_in():
    assert frames_at(SHOWN_S + 12, np.array([0, 11.9, 12.1])).tolist() == [12, 12, 12.1]


def test_the_lead_in_belongs_to_the_first_scene_and_gets_no_frames():
    late_s = SHOWN_S + 12
    assert tile(late_s, 48, np.array([12, 18.0])).tolist() == [0, 18, 48]
    assert middles(late_s, np.array([0, 18, 48.0])).tolist() == [15, 33]
    assert choose_frames(late_s, np.array([[0, 48.0]]), 3).tolist() == [18, 30, 42]
    assert ticks(late_s, 48, fps=2).tolist() == late_s[::5].tolist()


@given(st.integers(1, 359), st.floats(10.5, 1e5))
def test_a_pause_of_any_length_costs_a_few_ticks_and_no_frames(resumed, pause_s):
    shown_s = SHOWN_S + pause_s * (np.arange(360) >= resumed)
    whole_s = np.array([[0, 36 + pause_s]])
    assert len(ticks(shown_s, 36 + pause_s, fps=2)) <= 72 + 4
    chosen = np.searchsorted(shown_s, choose_frames(shown_s, whole_s, 6))
    np.testing.assert_allclose(chosen, [30, 90, 150, 210, 270, 330], atol=10)
    assert np.searchsorted(shown_s, middles(shown_s, whole_s[0])) == pytest.approx(180, abs=6)


@pytest.mark.parametrize("fps", [0.1, 2])
def test_every_slide_that_is_held_for_long_gets_its_ticks(fps):
    slides_s = np.array([0, 60, 660, 720.0])
    assert np.unique(ticks(slides_s, 4000, fps), return_counts=True)[1].tolist() == [4, 4, 4, 4]


@given(
    st.lists(st.sampled_from([0.04, 0.04, 0.5, 30]), min_size=1, max_size=80), st.integers(1, 40), st.data()
)
def test_chosen_frames_are_distinct_real_frames_inside_the_segments(lengths_s, budget, data):
    *shown_s, duration_s = np.cumsum([0, *lengths_s])
    edges_s = np.array(sorted(data.draw(st.sets(st.sampled_from(shown_s))) | {0, duration_s}))
    selected = np.array(sorted(data.draw(st.sets(st.integers(0, len(edges_s) - 2), min_size=1))))
    segments_s = widen(edges_s, selected, data.draw(st.integers(0, 2)))
    kept_s = edges_s[selected][: budget // 2]

    chosen_s = choose_frames(np.array(shown_s), segments_s, budget, kept_s).tolist()

    inside_s = {t for t in shown_s if any(start <= t < end for start, end in segments_s)}
    assert chosen_s == sorted(set(chosen_s))
    assert set(kept_s) <= set(chosen_s) <= inside_s
    assert len(chosen_s) == min(budget, len(inside_s))
