import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digvideo_server.method import classify
from digvideo_server.method.reward import is_settled, rounds, shortlist, yes_no_reward


def test_the_examples_decide_clear_cases_and_leave_the_rest_open():
    east, north = np.eye(2)
    weights = classify.fit(np.tile(east, (20, 1)), np.tile(north, (20, 1)))
    assert classify.clear_verdict(weights, east) == "global"
    assert classify.clear_verdict(weights, north) == "localized"
    assert classify.clear_verdict(weights, 0.68 * east + 0.73 * north) is None


def test_the_shortlist_is_the_closest_scenes_in_time_order():
    assert shortlist(np.array([[0.1, 0.7, 0.2, 0.9]]), np.eye(4), size=2).tolist() == [1, 3]


def test_a_shot_that_keeps_coming_back_leaves_room_on_the_shortlist():
    similarities, shots = np.array([[0.1, 0.099, 0.098, 0.097, 0.07, 0]]), np.eye(3)[[0, 0, 0, 0, 1, 2]]
    assert shortlist(similarities, shots, size=3).tolist() == [0, 1, 4]
    assert shortlist(similarities, shots, size=5).tolist() == [0, 1, 2, 3, 4]


def test_a_reward_is_the_share_of_yes_against_no():
    assert yes_no_reward(0.375, 0.125) == 75


def scored_until_settled(rewards):
    """Of scenes whose similarity falls with their number."""
    known = np.full(count := len(rewards), np.nan)
    for some in rounds(-np.arange(count)[None] / 1000, np.eye(count), size=50):
        known[some] = rewards[some]
        if is_settled(known, some):
            break
    return np.flatnonzero(~np.isnan(known)).tolist()


@pytest.mark.parametrize(
    ("relevant", "count"), [([2], 24), ([2, 20], 32), ([20, 30, 35], 48), ([2, 40], 24), ([], 50)]
)
def test_scoring_goes_on_while_scenes_join_the_selection_or_none_stands_out(relevant, count):
    rewards = np.where(np.isin(np.arange(60), relevant), 90.0, 5.0)
    assert scored_until_settled(rewards) == list(range(count))


@given(st.lists(st.integers(0, 100), min_size=1, max_size=60))
def test_the_best_matches_are_always_scored_and_none_is_passed_over(rewards):
    scored = scored_until_settled(np.array(rewards, float))
    assert scored == list(range(len(scored)))
    assert min(len(rewards), 24) <= len(scored) <= 50
