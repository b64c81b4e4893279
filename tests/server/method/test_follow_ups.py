import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digvideo_server.method.follow_ups import points_back, read_relative
from digvideo_server.method.times import read_times

EDGES_S = np.array([0, 46, 61, 64, 70, 120])


@pytest.mark.parametrize(
    ("question", "placed"),
    [
        ("and what happened after that?", "What happens between 1:04.1 and 1:09.9?"),
        ("And then?", "What happens between 1:04.1 and 1:09.9?"),
        ("Then what?", "What happens between 1:04.1 and 1:09.9?"),
        ("After that, what does she do?", "What does she do between 1:04.1 and 1:09.9?"),
        ("Which animal comes next?", "Which animal comes between 1:04.1 and 1:09.9?"),
        ("What did he say just before that?", "What did he say between 0:48.0 and 1:00.0?"),
        ("What was shown before this scene?", "What was shown between 0:48.9 and 1:00.9?"),
        ("Does the cat come back later?", "Does the cat come back after 1:04.1?"),
        ("Was there a dog before that?", "Was there a dog before 1:00.9?"),
        ("What is on the screen at that point?", "What is on the screen at 1:02.0?"),
    ],
)
def test_words_that_point_to_a_moment_become_its_times(question, placed):
    assert read_relative(question).at(62, EDGES_S) == placed


@pytest.mark.parametrize(
    "question",
    [
        "What happens after that man leaves?",
        "What is next to the cup?",
        "What happens after the cat?",
        "What is shown at 1:00, and what happens next?",
        "What does he do after the launch, and why?",
        "Which came earlier, the cat or the cup?",
    ],
)
def test_a_question_that_has_its_own_moment_takes_none(question):
    assert read_relative(question) is None


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What colour is it?", True),
        ("Why?", True),
        ("And the saucer under the cup?", True),
        ("Et pourquoi dort-il dans le panier ?", True),
        ("Is there a cat in this video?", False),
        ("What colour is the saucer?", False),
    ],
)
def test_only_a_question_that_may_point_back_is_rewritten(question, expected):
    assert points_back(question) == expected


@given(st.floats(1, 120), st.sampled_from(["What came after that?", "What came before that?"]))
def test_the_span_is_brief_on_its_own_side_and_can_be_read_again(at_s, question):
    relative = read_relative(question)
    ((start_s, end_s),) = read_times(relative.at(at_s, EDGES_S), 120)[0]
    assert min(relative.side * (start_s - at_s), relative.side * (end_s - at_s)) >= -0.1
    assert 0 <= end_s - start_s <= 12.1
