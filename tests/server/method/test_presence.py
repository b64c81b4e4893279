import pytest
from hypothesis import given
from hypothesis import strategies as st

from digvideo_server.method.clues import is_foreign
from digvideo_server.method.presence import is_there, subject_of


@pytest.mark.parametrize(
    ("question", "subject"),
    [
        ("What colour is the boat that lies at the pier?", "a boat"),
        ("What is the old man wearing?", "an old man"),
        ("What does the goalkeeper throw at the referee?", "a goalkeeper"),
        ("In the first scene, what shape is the driver's hat?", "a hat"),
        ("Where are the two vans parked?", "two vans"),
        ("What happens at the end of the video?", None),
        ("Who is there?", None),
        ("Which scene follows the one with a white parrot?", "a white parrot"),
        ("How often does the scene with a toy monster appear?", "a toy monster"),
        ("How often does the video show vegetables on a belt?", "a belt"),
    ],
)
def test_the_subject_is_the_first_thing_that_is_taken_for_granted(question, subject):
    assert subject_of(question) == subject


@given(st.floats(0, 1), st.floats(0, 1), st.floats(-1, 1), st.floats(0, 1))
def test_more_evidence_never_makes_a_thing_absent(p_yes, other_p_yes, similarity, more):
    assert is_there(p_yes, similarity) <= is_there(max(p_yes, other_p_yes), similarity + more)


@pytest.mark.parametrize(
    ("question", "foreign"),
    [
        ("De quelle couleur est le bateau ?", True),
        ("Wer ist der Mann?", True),
        ("船は何色ですか", True),
        ("red car", False),
        ("What does Amélie carry?", False),
    ],
)
def test_only_a_question_in_another_language_is_translated(question, foreign):
    assert is_foreign(question) == foreign
