import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digvideo_server.method import moments
from digvideo_server.method.change import changed_box
from digvideo_server.method.clues import Clues, names_a_time, read_clues
from digvideo_server.method.refine import refine
from digvideo_server.method.reward import agreement, shortlist
from digvideo_server.method.sample import Scenes
from digvideo_server.method.scenes import r_frames

SCENES = Scenes(np.arange(2000) / 10, np.arange(0, 201.0, 10), np.arange(5, 200.0, 10))


@pytest.mark.parametrize(
    ("question", "options", "expected"),
    [
        ("Which came first, a red bus or the old tram?", (), (["a red bus", "old tram"], False, [])),
        ("Which came first?", ("The bus", "The tram"), (["bus", "tram"], False, [])),
        ("Is the bus shown before or after the tram?", (), (["bus", "tram"], False, [])),
        ("What comes right after the fireworks?", (), (["fireworks"], False, [1])),
        ("What precedes the fireworks?", (), (["fireworks"], False, [-1])),
        ("How many times does the 'harp' scene appear?", ("1", "2"), (["harp"], True, [])),
        ("On the left, " + "a very " * 16 + "old man waits. What does he do first?", (), ([], False, [])),
        ("Which of the following stands next to the door?", (), ([], False, [])),
    ],
)
def test_things_are_read_where_their_order_or_number_matters(question, options, expected):
    clues = read_clues(question, options, 100)
    assert (list(clues.things), clues.recurs, list(clues.sides)) == expected


def test_a_named_time_makes_a_question_localized_but_a_whole_span_does_not():
    assert names_a_time("What is shown at the end?")
    assert not names_a_time("Summarise it from the start to the end.")


def frames_for(clues, *matches, budget=8):
    similarities = np.zeros((len(matches), 20))
    for row, scenes in zip(similarities, matches, strict=True):
        row[scenes] = np.linspace(0.1, 0.09, len(scenes))
    similarities = similarities[[0, *range(len(clues.things))]]  # the question's own row comes first
    rewards = np.where(np.arange(20) == matches[0][0], 90, 10.0)
    return moments.choose(SCENES, clues, similarities, rewards, refine(rewards), 2, budget)[0]


def test_each_thing_and_each_showing_gets_a_frame():
    assert {3, 17} <= set(SCENES.at(frames_for(Clues(things=["a", "b"]), [3], [17])))
    assert {1, 7, 13, 19} <= set(SCENES.at(frames_for(Clues(things=["a"], recurs=True), [1, 2, 7, 13, 19])))


def test_what_follows_a_thing_is_the_scene_after_the_whole_of_it():
    assert 10 in SCENES.at(frames_for(Clues(things=["a"], sides=[1]), [3, 4, 5, 7, 8, 9]))


def test_one_frame_is_the_best_r_frame():
    assert frames_for(Clues(), [6], budget=1).tolist() == [65]


@given(st.text(max_size=60), st.integers(1, 300), st.integers(0, 3), st.randoms(use_true_random=False))
def test_the_whole_budget_goes_to_distinct_frames_inside_the_segments(text, budget, window, chance):
    cue = chance.choice(["", "after", "how often", "first, x or", "at the end"])
    clues = read_clues(f"{cue} {text} y", (), 200)
    similarities = np.array([[chance.random() for _ in range(20)] for _ in (text, *clues.things)])
    rewards = np.array([100 * chance.random() if n % 3 else np.nan for n in range(20)])
    frames_s, segments_s = moments.choose(
        SCENES, clues, similarities, rewards, refine(rewards), window, budget
    )
    assert frames_s.tolist() == sorted(set(frames_s) & set(SCENES.shown_s))
    assert all(any(start <= time_s < end for start, end in segments_s) for time_s in frames_s)
    assert min(budget, 100) <= len(frames_s) <= budget


@given(
    st.lists(st.tuples(st.floats(0, 200), st.sampled_from([0, 0.01, 30])), min_size=1, max_size=3),
    st.integers(1, 40),
)
def test_frames_keep_to_the_times_that_are_named(named, budget):
    spans_s = np.array([(start_s, min(start_s + length_s, 200)) for start_s, length_s in named])
    frames_s, segments_s, _ = moments.at_times(
        SCENES.shown_s, SCENES.edges_s, spans_s, SCENES.r_frames_s, budget
    )
    assert 0 < len(set(frames_s)) == len(frames_s) <= budget
    assert all(any(start - 3.2 <= time_s <= end + 3.2 for start, end in spans_s) for time_s in frames_s)
    assert all(any(start <= time_s < end for start, end in segments_s) for time_s in frames_s)


def test_an_instant_is_not_widened_into_another_scene():
    frames_s, *_ = moments.at_times(SCENES.shown_s, SCENES.edges_s, np.array([[51.0, 51]]), np.empty(0), 8)
    assert (51 in frames_s, set(SCENES.at(frames_s)), len(frames_s)) == (True, {5}, 8)


def test_a_shortlist_is_pruned_only_where_the_best_match_is_far_ahead():
    clear, close = np.array([[0, 0.15, 0.01, 0.02]]), np.array([[0.05, 0.06, 0.055, 0]])
    assert shortlist(clear, np.eye(4), 4, prune=True).tolist() == [1, 2]
    assert shortlist(close, np.eye(4), 4, prune=True).tolist() == [0, 1, 2]
    assert agreement(np.array([[0.1, 0.075, 0], [0, 0, 0.05]])) == pytest.approx([1, 0.5, 1])


def test_a_scene_is_in_focus_if_it_matches_is_selected_or_a_clue_points_at_it():
    similarities, clues = np.eye(20)[[3, 3]] / 10, Clues(things=["a"], sides=[1], times_s=[155])
    focus = moments.in_focus(SCENES, clues, similarities, selected=np.array([9]))
    assert np.flatnonzero(focus).tolist() == [3, 4, 5, 9, 15]


def test_an_r_frame_is_a_sample_if_its_scene_has_one():
    edges_s, samples_s = np.array([0, 1.3, 1.4, 4]), np.arange(0, 4, 0.5)
    assert r_frames(SCENES.shown_s, edges_s, samples_s).tolist() == [0.5, 1.3, 2.5]


def test_a_brief_event_is_boxed_but_a_cut_is_not():
    still, event = np.zeros((2, 32, 32, 3), np.uint8)
    event[8:16, 16:] = 200
    assert changed_box(still, event, still) == (0.5, 0.25, 1, 0.5)
    assert [changed_box(still, event, event), changed_box(still, still + 99, still)] == [None, None]


def test_when_something_starts_the_first_scene_of_its_run_is_a_frame():
    scenes = Scenes(np.arange(400.0), np.arange(0, 401.0, 10), np.arange(5, 400.0, 10))
    similarities = np.concatenate([np.zeros(20), np.linspace(0.08, 0.1, 20)])[None]
    clues = read_clues("When do the end credits start?", (), 400)
    frames_s, _ = moments.choose(scenes, clues, similarities, similarities[0], np.array([39]), 2, 4)
    assert (205 in frames_s, clues.times_s) == (True, [])


@given(st.sets(st.integers(0, 299), max_size=60), st.sets(st.integers(0, 300), min_size=4, max_size=4))
def test_frames_move_to_near_samples_and_keep_their_order_and_their_segment(frames, edges):
    frames_s, samples_s = np.array(sorted(frames)) / 30, np.arange(0, 301, 15) / 30
    edges_s = np.array(sorted(edges)) / 30
    moved_s = moments.on_samples(frames_s, samples_s, edges_s.reshape(2, 2))
    assert (np.diff(moved_s) > 0).all()
    assert (np.abs(moved_s - frames_s) < 0.5).all()
    assert np.isin(moved_s[moved_s != frames_s], samples_s).all()
    np.testing.assert_array_equal(*(np.searchsorted(edges_s, t, side="right") for t in (moved_s, frames_s)))


def test_of_two_frames_by_one_sample_the_nearer_moves():
    moved_s = moments.on_samples(np.array([0.3, 0.6, 1.8]), np.arange(5) / 2, np.array([[0, 2]]))
    assert moved_s.tolist() == [0.3, 0.5, 1.5]
