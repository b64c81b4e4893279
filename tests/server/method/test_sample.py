import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from digvideo_server.method.sample import choose_frames, frames_at, widen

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
