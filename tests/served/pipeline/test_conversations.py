"""Follow-ups, in the demo video: bricks, the cat from 61 to 64 s, grass, and coffee from 80 s."""

import pytest

from digvideo import InvalidRequest, Turn

CAT = Turn(question="Which animal is shown?", answer="A cat.", at_s=62)


def test_after_that_is_the_next_scene_and_a_result_carries_the_conversation_on(client, demo):
    grass = client.ask(demo, "and what happened after that?", history=[CAT], frames=1)
    assert (64 < grass.frames_s[0] < 80, "grass" in grass.answer.lower()) == (True, True)
    assert 80 <= client.select(demo, "And then?", history=[CAT, grass], frames=1).frames_s[0] < 84


def test_turns_of_text_alone_lead_to_the_same_moments(client, demo):
    history = [
        Turn(question="Where is the cat?", answer="The cat is indoors."),
        Turn(question="What colour is the tractor?", answer="The video does not say."),
        Turn(question="What came next?", answer="Grass."),
    ]
    assert 80 <= client.select(demo, "And then?", history=history, frames=1, reward="clip").frames_s[0] < 84


def test_a_pronoun_is_what_the_last_turn_was_about(client, demo):
    selection = client.select(demo, "What colour are its eyes?", history=[CAT], frames=1, reward="clip")
    assert ("cat" in selection.question, 61 <= selection.frames_s[0] < 64) == (True, True)


def test_a_question_that_stands_alone_is_left_as_it_is(client, demo):
    selection = client.select(demo, question := "Where is the rocket?", history=[CAT], reward="clip")
    assert (selection.question, selection.usage.calls) == (question, 0)


def test_a_summary_has_no_moment_to_follow(client, demo):
    with pytest.raises(InvalidRequest, match="no earlier answer rests on a moment"):
        client.select(
            demo, "What happens next?", history=[Turn(question="Summarise the video.", answer="Photographs.")]
        )
