"""The functions that turn samples and lines into screens, passages, chapters and checked sentences."""

import asyncio

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digvideo.wire.replies import Line
from digvideo_server.core import telemetry
from digvideo_server.method import chapters, passages, stills, word_index, wording
from digvideo_server.method.screens import Box, lines_of
from digvideo_server.models.sentences import CUT_SHORT, write_sentences

NONE = np.array([], np.intp)


def still(count=60):
    return np.random.default_rng(0).integers(100, 106, (count, stills.GRID, stills.GRID), np.uint8)


@given(st.integers(0, 88), st.integers(0, 88), st.integers(8, 30), st.integers(2, 20))
def test_a_small_thing_anywhere_before_a_fixed_camera_is_a_scene_and_a_screen(left, top, first, length):
    (grids := still())[first : first + length, top : top + 8, left : left + 8] = 200
    boundaries = stills.split_sudden(changes := stills.changes_in(grids), NONE)
    reads, starts = stills.screens(changes, boundaries)
    assert boundaries.tolist() == starts[1:].tolist() == [first, first + length]
    assert np.searchsorted(boundaries, reads, "right").tolist() == [0, 1, 2]


def test_a_slide_changes_beside_a_speaker_who_keeps_moving():
    grids = still()
    grids[::2, 60:, 70:] = 0
    assert stills.split_sudden(stills.changes_in(grids), NONE).tolist() == []
    grids[30:, 10:20, 5:50] = 0
    assert stills.split_sudden(stills.changes_in(grids), NONE).tolist() == [30]


def test_a_slow_drift_that_now_and_then_jerks_opens_no_scene():
    grids = still()
    grids[::2] += 10
    grids[30, :20, :20] += 25
    assert stills.split_sudden(stills.changes_in(grids), NONE).tolist() == []


def test_a_line_lasts_while_it_is_shown_and_is_not_read_again():
    title, right, more = (
        Box(0, 0, 90, 20, "Tides"),
        Box(100, 2, 190, 22, "part 1"),
        Box(0, 50, 90, 70, "Moon"),
    )
    unread = [box._replace(text="") for box in (title, right)]
    screens = [(0, 5, [right, title], []), (5, 9, [], unread), (9, 12, [more], unread), (12, 20, [], [])]
    found = [(line.start_s, line.end_s, line.text) for line in lines_of(screens)]
    assert found == [(0, 9, "Tides part 1"), (9, 12, "Tides part 1\nMoon")]


def test_a_footer_is_one_line_apart_from_the_slides():
    screens = [
        (n, n + 1, [Box(0, 0, 9, 9, word * 4), Box(0, 90, 9, 99, "Acme")], [])
        for n, word in enumerate("abcdefgh")
    ]
    lines = lines_of(screens)
    assert (len(lines), lines[1]) == (9, Line(start_s=0, end_s=8, text="Acme"))


@given(
    st.lists(
        st.tuples(st.floats(0.1, 30), st.floats(0, 30), st.sampled_from(["a b", "c.", "d?"])), max_size=30
    )
)
def test_every_spoken_word_is_in_a_passage(cues):
    lines, time_s = [], 0
    for number, (length_s, pause_s, text) in enumerate(cues):
        lines.append(Line(start_s=time_s, end_s=time_s + length_s, text=f"w{number} {text}"))
        time_s += length_s + pause_s
    found = passages.spoken_passages(lines)
    assert all(any(line.text in passage.text for passage in found) for line in lines)
    assert all(len(passage.lines) <= 3 for passage in found)


def test_sound_is_cut_at_its_pauses_into_what_whisper_takes():
    (loudness := np.ones(700))[[*range(248, 254), *range(498, 504)]] = 0
    assert passages.windows_s(loudness) == pytest.approx([0, 25, 50, 70], abs=0.2)


def test_words_match_by_their_stems_in_any_script_and_are_never_a_query():
    texts = ["the bees were swarming", "शेल को सक्रिय करें", "蜜蜂在飞", "NOT this"]
    shares = word_index.by_words(["Why does the bee swarm?", "शेल", "蜜蜂", '" OR * NEAR('], texts)
    assert shares.round(2).tolist() == [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]


def test_chapters_start_where_the_subject_changes_and_one_subject_is_one_chapter():
    edges_s, subjects = np.arange(0, 601.0, 10), np.repeat(np.eye(3), [13, 30, 17], axis=0)
    assert chapters.chapter_edges(edges_s, subjects).tolist() == [0, 130, 430, 600]
    assert chapters.chapter_edges(edges_s, np.ones((60, 3))).tolist() == [0, 600]


def test_a_title_from_a_caption_ends_where_a_phrase_does():
    caption = "The image shows a cartoon rabbit sitting alone on a tall grassy hill, looking up."
    assert wording.first_clause(caption) == "A cartoon rabbit sitting alone"


@pytest.mark.parametrize(
    ("sentence", "backed"),
    [
        ("Two boats, and 3 gulls.", True),
        ("It is Anna Berg.", True),
        ("It is Anna Holm.", False),
        ("It costs 45 euros.", False),
        ('It says "closed".', False),
        ("Code X7.", False),
        ('It says "closing".', False),
        ('It is "painting".', True),
        ("It is Anna Painter.", False),
    ],
)
def test_names_numbers_and_quotations_must_come_from_the_evidence(sentence, backed):
    assert wording.is_backed(sentence, "ANNABERG, 54 euros, painted", wholly=False) == backed


@pytest.mark.parametrize(
    ("written", "most", "kept"),
    [
        (" It is 2.5 m long. Dr. Wu waves. Then more.", 2, "It is 2.5 m long. Dr. Wu waves."),
        ("A cat. A dog. A cat. A dog.", None, "A cat. A dog."),
        ("A cat. It runs and runs and runs and runs and", None, "A cat."),
        ("Red", None, "Red"),
        (
            "One two three. Four five six seven eight nine ten eleven twelve",
            None,
            f"One two three. Four five six seven eight nine ten eleven twelve{CUT_SHORT}",
        ),
    ],
)
def test_an_answer_ends_before_it_loops_and_says_if_it_ran_out(written, most, kept):
    class Scripted:
        async def write(self, prompt, max_tokens, on_text, on_chance):
            for end in range(len(written)):
                on_text(written[: end + 1])
            return written, len(written.split()) >= max_tokens

    sent = []
    assert (
        asyncio.run(write_sentences(Scripted(), None, 12, most, bool, sent.append)) == "".join(sent) == kept
    )


@pytest.mark.parametrize(
    ("text", "declines"),
    [
        ("The video does not explicitly state how long it takes.", True),
        ("The provided text doesn't specify a brand.", True),
        ("Not mentioned", True),
        ("The narrator does not mention any name.", True),
        ("Its price is not explicitly stated in the provided text.", True),
        ("La vidéo ne précise pas la durée.", True),
        ("Le prix n'est pas mentionné.", True),
        ("Elle mentionne le prix.", False),
        ("The pump does not give any water.", False),
    ],
)
def test_a_refusal_is_told_from_an_answer(text, declines):
    assert wording.declines(text) == declines


@pytest.mark.parametrize(("chances", "kept"), [([0.9, 0.9, 0.1], "It is."), ([0.9, 0.1, 0.9], "")])
def test_a_sentence_with_a_guess_in_it_is_dropped(chances, kept):
    class Scripted:
        async def write(self, prompt, max_tokens, on_text, on_chance):
            for text, chance in zip(["It", "It is.", "It is. Red."], chances, strict=True):
                on_text(text)
                on_chance(chance)
            return text

    async def write():
        telemetry.begin("")
        return await write_sentences(Scripted(), None, 12, 2, bool, least_chance=0.2)

    assert asyncio.run(write()) == kept


@pytest.mark.parametrize(
    ("answer", "sources"),
    [
        ("The ferry leaves early because storms are coming to Bergen.", [0]),  # the name is only an aside
        ("The ferry carries 84 cars.", [3]),
    ],
)
def test_an_answer_comes_from_a_passage_with_its_words_and_numbers(answer, sources):
    said = [
        "We leave early, because storms are coming.",
        "Welcome to Bergen",
        "The ferry carries cars.",
        "A ferry for 84 cars",
    ]
    assert wording.sources_of(answer, "What about it?", said) == sources
