import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digvideo_server.method.refine import refine

NOT_SCORED = np.nan
rewards_lists = st.lists(st.integers(0, 100), min_size=1, max_size=60)
rules = st.sampled_from(["paper", "released"])


def selected(rewards, rule="paper"):
    return refine(np.array(rewards, float), rule).tolist()


def test_the_last_scene_is_selected_when_only_it_has_a_reward():
    assert selected([0, 0, 0, 70]) == [3]


def test_two_scenes_that_tie_for_the_only_reward_are_both_selected():
    assert selected([0, 80, 0, 0, 80, 0]) == [1, 4]


def test_a_lower_second_peak_is_kept():
    assert selected([0, 95, 0, 0, 0, 0, 0, 0, 60, 0]) == [1, 8]


@pytest.mark.parametrize("rewards", [[0, 0, 0], [40, 40, 40], [0.1 + 0.2, 0.3, 0.3], [50, 50.000001, 50]])
@pytest.mark.parametrize("rule", ["paper", "released"])
def test_equal_rewards_select_the_whole_video(rewards, rule):
    assert selected(rewards, rule) == [0, 1, 2]


def test_equal_rewards_on_a_shortlist_select_the_whole_video():
    assert selected([NOT_SCORED, 30, 30, NOT_SCORED]) == [0, 1, 2, 3]


def test_scenes_that_were_not_scored_stay_out_of_the_mean():
    assert selected([90, 60, 50] + [NOT_SCORED] * 20) == [0]
    assert selected([90, 60, 50] + [0] * 20) == [0, 1, 2]


def test_a_single_scene_is_selected():
    assert selected([12]) == [0]


def test_the_mean_is_subtracted_until_the_set_stays_the_same():
    # Means 27.5, 15.4, 9.6 and 6.3: the scenes at 30 and 50 drop out in turn.
    assert selected([100, 50, 30, 5, 70, 0, 0, 10, 10, 0]) == [0, 4]


def test_the_released_rule_drops_the_zeros_and_so_selects_fewer():
    assert selected([0, 95, 0, 0, 0, 0, 0, 0, 60, 0], "released") == [1]


def test_the_released_rule_takes_the_scenes_above_half_where_those_are_fewer():
    rewards = [0, 100, 45, 45] + [1] * 40
    assert selected(rewards[1:]) == [0, 1, 2]
    assert selected(rewards, "released") == [1]


@given(rewards_lists, rules)
def test_the_selected_scenes_are_the_best_ones(rewards, rule):
    chosen = selected(rewards, rule)
    others = [reward for scene, reward in enumerate(rewards) if scene not in chosen]
    assert min(rewards[scene] for scene in chosen) > max(others, default=-1)


@given(rewards_lists, st.sampled_from([1e-6, 0.01, 0.3, 7]))
def test_the_scale_of_the_rewards_makes_no_difference(rewards, scale):
    assert selected([reward * scale for reward in rewards]) == selected(rewards)
