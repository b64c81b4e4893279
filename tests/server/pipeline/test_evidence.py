from types import SimpleNamespace

import numpy as np

from digvideo.wire.replies import Line
from digvideo_server.indexing.lines import Lines
from digvideo_server.method.clues import Clues
from digvideo_server.method.passages import Passage
from digvideo_server.pipeline.evidence import with_lines
from digvideo_server.pipeline.recipe import Hit, Hits, Sampled


def hit(kind, start_s, text, score):
    return Hit(Passage(kind, [Line(start_s=start_s, end_s=start_s + 5, text=text)]), score)


def texts(said, shown, clues=None):
    """Of the evidence. Screens with no score were not found by their words."""
    inquiry = SimpleNamespace(
        clues=clues or Clues(),
        question=SimpleNamespace(question="What is shown?"),
        query=SimpleNamespace(query_type="localized"),
        timeline=SimpleNamespace(shown_s=np.arange(100.0), duration_s=100),
    )
    found = {
        kind: Hits([h for h in hits if h.score is not None], Lines(None, [], [h.passage for h in hits], None))
        for kind, hits in (("speech", said), ("text", shown))
    }
    sampled = with_lines(inquiry, found, 8, lambda *_: Sampled(np.empty(0), np.empty((0, 2))), 12)
    return [one.passage.text for one in sampled.hits]


def test_the_best_saying_brings_the_screen_that_follows_it():
    shown = [hit("text", 2, "Agenda", -3), hit("text", 27, "41,200", None), hit("text", 60, "Thanks", None)]
    said = [hit("speech", 20, "Here is the total.", 4)]
    assert texts(said, shown) == ["Here is the total.", "41,200", "Agenda"]


def test_a_caption_that_repeats_the_speech_is_left_out():
    said = [hit("speech", 20, "Open the valve, and wait.", 4)]
    assert texts(said, [hit("text", 20, "open the valve", 2)]) == ["Open the valve, and wait."]


def test_at_a_time_what_is_there_just_then_comes_first():
    said, shown = [hit("speech", 44, "The next slide.", 3)], [hit("text", 49, "Costs", -5)]
    assert texts(said, shown, Clues([(50, 50)], only_times=True)) == ["Costs", "The next slide."]
