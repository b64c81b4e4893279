"""Prompts in the shapes that lmms-eval 0.7.3 gives its models."""

import pytest

from digvideo import InvalidRequest
from digvideo.apps.lmms.answers import Answerer, Asked
from digvideo.apps.lmms.prompts import parse_prompt

LETTER = "Answer with the option's letter from the given choices directly."
VIDEO_MME = "Select the best answer to the following multiple-choice question based on the video.\n"


@pytest.mark.parametrize(
    "prompt",
    [
        "Who wins?\n(A) Ann\n(B) Dr. B. Lee\n(C) Nobody\n\nOnly give the best option.\nBest option: (",
        f"Who wins?\nA. Ann\nB. Dr. B. Lee\n\nC. Nobody\n{LETTER}\n",
        f"{VIDEO_MME}Who wins?\nA. Ann\nB. Dr. B. Lee\nC. Nobody\n\n{LETTER}",
        "Question: Who wins?\nOptions:\nA.Ann\nB.Dr. B. Lee\nC.Nobody\nAnswer with the option letter only.",
    ],
)
def test_the_question_and_options_come_without_the_words_around_them(prompt):
    assert parse_prompt(prompt) == ("Who wins?", ["Ann", "Dr. B. Lee", "Nobody"])


def test_a_list_inside_the_question_stays_there():
    question = "In what order?\nA. Rain\nB. Sun\nC. Snow"
    assert parse_prompt(f"{question}\nA. ABC\nB. CBA\n{LETTER}") == (question, ["ABC", "CBA"])


def test_an_empty_option_keeps_its_letter():
    assert parse_prompt("Any?\n(A) \n(B) Yes\n(C) \n\nOnly give the best option.")[1] == [
        "(blank)",
        "Yes",
        "(blank)",
    ]


def test_a_prompt_without_options_is_an_open_question():
    assert parse_prompt("A. Lincoln is shown.\nWhat does he hold?\n") == (
        "A. Lincoln is shown.\nWhat does he hold?",
        [],
    )


@pytest.mark.parametrize(
    ("arguments", "prompt", "visuals", "message"),
    [
        ({"frame": 8}, "Why?", ["a.mp4"], "frame: Extra inputs"),
        ({"concurrency": 0}, "Why?", ["a.mp4"], "concurrency"),
        ({}, "Why?", [object()], "one video file"),
        ({}, "Why?", ["a.mp4", "b.mp4"], "one video file"),
        ({}, "This video's subtitles are listed below: \nHello\nWhy?", ["a.mp4"], "no times"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_any_question(arguments, prompt, visuals, message):
    with pytest.raises(InvalidRequest, match=message):
        Answerer({"server": "unix:/nowhere"} | arguments).replies([Asked("task/0", prompt, visuals, {})])
