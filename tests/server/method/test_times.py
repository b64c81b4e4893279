import pytest
from hypothesis import given
from hypothesis import strategies as st

from digvideo_server.method.clues import asks_for_the_plot, asks_when, is_worded, read_clues
from digvideo_server.method.times import without_times

END_S = 7200
WORDS = "at 1 2:30 90s minutes and , in the end before first from to h m s .5"


@pytest.mark.parametrize(
    ("words", "time_s"),
    [
        ("at 0:50", 50),
        ("at 08:30", 510),
        ("at 1:02:03", 3723),
        ("2 minutes and 40 seconds in", 160),
        ("two minutes, forty-five seconds into the video", 165),
        ("at 1 hour 20 minutes", 4800),
        ("1 hour 20 minutes in", 4800),
        ("at 1h20", 4800),
        ("at 4m25s", 265),
        ("at 90s", 90),
        ("2.5 minutes in", 150),
        ("a minute and a half in", 90),
        ("half an hour in", 1800),
        ("around minute 5", 300),
        ("at the 12-minute mark", 720),
        ("at the 3:10 mark", 190),
        ("30 seconds before the end", END_S - 30),
        ("à 2 minutes 10", 130),
    ],
)
def test_an_instant_is_read_however_it_is_spelt(words, time_s):
    for question in (f"What does the man hold {words}?", f"{words.capitalize()}, what does he hold?"):
        clues = read_clues(question, (), END_S)
        assert (clues.spans_s, clues.only_times) == ([(time_s, time_s)], True)


@pytest.mark.parametrize(
    ("words", "span_s"),
    [
        ("between 2:00 and 3:00", (120, 180)),
        ("from 2:00 to 3:00", (120, 180)),
        ("in 2:00-3:00", (120, 180)),
        ("between minutes 2 and 3", (120, 180)),
        ("between 2 and 3 minutes in", (120, 180)),
        ("in the first minute", (0, 60)),
        ("during the last 15 seconds", (END_S - 15, END_S)),
        ("after 45:00", (2700, END_S)),
        ("before 1:00", (0, 60)),
    ],
)
def test_a_span_is_read(words, span_s):
    assert read_clues(f"Who leaves {words}?", (), END_S).spans_s == [span_s]


@pytest.mark.parametrize(
    "question",
    [
        "Who arrives at 9:30 am?",
        "Who misses the 9:15 train?",
        "What goes 20 minutes in the oven?",
        "Who leads at 100m?",
        "What music of the 90s is played?",
        "What happens in the first minute of the match?",
        "Who sits at the end of the table?",
    ],
)
def test_other_times_are_no_places_in_the_video(question):
    clues = read_clues(question, (), END_S)
    assert (clues.spans_s, clues.times_s, clues.outside) == ((), [], False)


def test_a_vague_place_only_adds_a_frame():
    assert read_clues("What is on screen at the end of the video?", (), 100)[:3] == ((), [99], True)
    assert read_clues("How does the film begin?", (), 100)[:3] == ((), [1], True)


@pytest.mark.parametrize("words", ["at 99:00", "2 hours in", "10 minutes before the end", "after 5:00"])
def test_a_time_that_the_video_does_not_have_is_told(words):
    assert read_clues(f"What is shown {words}?", (), 200).outside


@given(st.lists(st.sampled_from(WORDS.split())))
def test_any_words_give_spans_inside_the_video(words):
    assert all(0 <= start <= end <= 200 for start, end in read_clues(" ".join(words), (), 200).spans_s)


def test_a_clause_that_starts_with_when_does_not_ask_when():
    assert all(map(asks_when, ["When does she sit?", "At what point is it lit?", "Quand part-il ?"]))
    assert not asks_when("When she sits, what falls?")


def test_wording_tells_what_is_said_from_what_is_seen():
    questions = "What does he say of it?", "Who is talking to the man who wears a hat?", "Who do I talk to?"
    assert is_worded("how do I get to the next page")
    assert list(map(is_worded, questions)) == [True, False, None]


@pytest.mark.parametrize(
    ("question", "rest"),
    [
        ("What is the title at 6:15?", "what is the title?"),
        ("At 1:15, what is said?", "what is said?"),
        ("What does she say at 0:50 about bees?", "what does she say about bees?"),
        ("Who speaks during the last 15 seconds?", "who speaks?"),
    ],
)
def test_a_time_can_be_taken_out(question, rest):
    assert without_times(question) == rest


def test_a_sign_off_is_at_the_end():
    assert read_clues("Whom does he thank in the outro?", (), END_S).times_s == [END_S - 1]


def test_the_plot_and_a_place_are_told_from_questions_that_resemble_them():
    assert asks_for_the_plot("What is the plot?")
    assert not asks_for_the_plot("Which old sailor tells the children the story?")
    assert asks_when("Where does she explain the rules?")
    assert not asks_when("Where does she keep the keys?")
