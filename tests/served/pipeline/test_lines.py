"""Speech and on-screen text, through the real models."""

import json
import re
import subprocess

import av
import pytest
from PIL import Image, ImageDraw

from digvideo import InvalidRequest, Line, Token, Transcript
from serving import DIGVIDEO

SLIDES = [
    "Keeping Bees\nA talk by Marta Lindqvist",
    "The Garden\nSeven hives stand by the pond\nThe soil is mostly clay",
    "The Harvest\nLast summer we sold 84 jars\nEach jar costs 9 euros",
]


@pytest.fixture(scope="module")
def tour(client, photos, tmp_path_factory):
    path = tmp_path_factory.mktemp("tour") / "tour.mp4"
    photos.write_video(path, [("rocket", 34), ("chelsea", 8), ("grass", 4)], speaks_at_s=35)
    return client.add(path)


@pytest.fixture(scope="module")
def deck(client, tmp_path_factory):
    with av.open(path := tmp_path_factory.mktemp("deck") / "deck.mp4", "w") as output:
        stream = output.add_stream("libx264", 2)
        stream.cctx.width, stream.cctx.height = 1280, 720
        for text, length_s in zip(SLIDES, (25, 90, 25), strict=True):
            ImageDraw.Draw(page := Image.new("RGB", (1280, 720), "white")).text(
                (60, 60), text, "black", font_size=22, spacing=20
            )
            for _ in range(2 * length_s):
                output.mux(stream.encode(av.VideoFrame.from_image(page)))
        output.mux(stream.encode())
    return client.add(path)


def test_speech_is_heard_at_its_time_and_silence_gives_no_words(client, server, tour, demo):
    said = client.transcript(tour)
    assert (said.language, "laundry basket" in " ".join(line.text for line in said.lines)) == ("en", True)
    assert (said.lines[0].start_s, said.lines[-1].end_s) == pytest.approx((35, 41), abs=1)
    assert client.transcript(demo) == Transcript(language=None, lines=[])
    command = [DIGVIDEO, "transcript", tour.video_id, "--format", "srt", "--server", server.address]
    assert subprocess.check_output(command, text=True).startswith("1\n00:00:3")


def test_what_is_said_is_answered_in_the_questions_language_with_its_frames(client, tour):
    *events, result = client.stream(tour, "Pourquoi le chat dort-il dans le panier ?")
    assert (result.found, bool(re.search("chaud|chaleur", result.answer))) == (True, True)
    assert "".join(event.text for event in events if isinstance(event, Token)) == result.answer
    assert {one.kind for one in result.citations} == {"speech"}
    assert set(result.citations) < set(result.evidence)
    assert any(35 <= one.start_s <= 41 for one in result.evidence if one.kind == "frame")


def test_a_loosely_worded_question_about_speech_is_read_and_not_left_to_the_lmm(client, tour):
    assert "laundry basket" in client.ask(tour, "so where do they say she has her naps?", use="speech").answer
    assert not client.ask(tour, "How do I get her to take her pills?", use="speech").found


def test_a_thing_that_is_not_to_be_seen_is_not_described(client, tour):
    question = "What colour is the tractor?"
    assert client.ask(tour, question, frames=1).answer == "The video does not say."
    guess = client.ask(tour, question, ["Red", "Green"], frames=1)
    assert (guess.found, guess.citations, guess.choice in (0, 1)) == (False, [], True)


def test_a_thing_is_looked_for_in_its_own_scene_and_not_in_its_neighbours(client, tour):
    options = ["Grass", "A rocket on its launch pad at dusk"]
    assert client.ask(tour, "Which scene follows the one with a cat?", options, frames=2).found


def test_a_question_in_another_language_finds_its_picture(client, tour):
    assert 34 <= client.select(tour, "Где кошка?", frames=1, use="pictures").frames_s[0] < 42


def test_a_summary_and_a_title_are_written_from_what_is_said(client, photos, tmp_path):
    photos.write_video(path := tmp_path / "bread.mp4", [("moon", 9)])
    said = "Today we bake bread.", "Knead the dough and let it rise.", "Bake the bread until it is brown."
    cues = (f"{n + 1}\n0:0:{3 * n} --> 0:0:{3 * n + 2}\n{text}\n\n" for n, text in enumerate(said))
    (tmp_path / "bread.srt").write_text("".join(cues))
    result = client.ask(path, "Summarise the video.")
    assert ("dough" in result.answer, "“" in result.answer, result.usage.frames) == (True, False, 0)
    assert [one.text for one in result.citations] == list(said)
    (chapter,) = client.chapters(path).chapters
    assert ("bread" in chapter.title.lower(), chapter.title + "." in said) == (True, False)


def test_the_summary_of_a_silent_deck_is_given_its_slides(client, deck):
    assert [one.text for one in client.select(deck, "Summarise the video.").evidence if one.text] == SLIDES


def test_a_script_that_the_reader_lacks_is_quoted(client, photos, tmp_path):
    photos.write_video(path := tmp_path / "hindi.mp4", [("moon", 5)])
    (tmp_path / "hindi.srt").write_text(f"1\n0:0:1 --> 0:0:3\n{(said := 'बैठक जयपुर में होगी।')}\n", "utf-8")
    assert client.ask(path, "बैठक कहाँ होगी?", use="speech").answer == f"0:01 “{said}”"


def test_pictures_alone_bring_no_lines(client, tour):
    assert {one.kind for one in client.select(tour, "Where is the cat?", use="pictures").evidence} == {
        "frame"
    }
    with pytest.raises(InvalidRequest, match="only the method dig"):
        client.select(tour, "Where is the cat?", method="uniform", use=["speech"])


def test_a_slide_is_a_scene_and_its_small_print_is_read(client, deck):
    assert {25, 115} < {scene.start_s for scene in deck.scenes}
    result = client.ask(deck, "How many hives are there by the pond?", use="text")
    (cited,) = result.citations
    assert ("seven" in result.answer.lower(), cited.kind, cited.start_s, cited.end_s) == (
        True,
        "text",
        25,
        85,
    )
    assert client.ask(deck, "How many jars were sold?", ["48", "84", "9"], use="text").choice == 1
    assert client.ask(deck, "When does she talk about the harvest?", use="text").answer.startswith("At 1:55")
    assert "Seven hives stand by the pond" in client.report(result)


def test_what_the_video_does_not_hold_is_not_answered(client, deck):
    question = "Which smoker does the speaker recommend?"
    plain = client.ask(deck, question, use="text,speech")
    assert (plain.found, plain.citations, plain.answer) == (False, [], "The video does not say.")
    chosen = client.ask(deck, question, ["A steel one", "Not mentioned"], use="text,speech")
    assert (chosen.found, chosen.choice) == (False, 1)
    assert not client.ask(deck, "When does she mention queens?", frames=1).found
    late = client.ask(deck, "What is shown at 9:00?")
    assert (late.found, late.answer, late.usage.calls) == (
        False,
        "The video does not say. It is 2:20 long.",
        0,
    )


def test_a_time_outweighs_a_thing_that_is_elsewhere(client, demo):
    frames_s = client.select(demo, "What colour is the cat at 0:50?").frames_s
    assert (len(frames_s), all(abs(time_s - 50) <= 3 for time_s in frames_s)) == (8, True)


def test_a_named_moment_needs_no_index_and_has_the_same_evidence_with_one(client, photos, tmp_path):
    def evidence():
        return client.select(video, "What does she say at 0:39?").evidence

    photos.write_video(
        path := tmp_path / "late.mp4", [("moon", 37), ("chelsea", 4), ("moon", 9)], speaks_at_s=35
    )
    video = client.upload(path)
    early = evidence()
    assert [one.indexed for one in client.list() if one.video_id == video.video_id] == [[]]
    assert any("laundry basket" in (one.text or "") for one in early)
    assert {36.5 < one.start_s < 41 for one in early if one.kind == "frame"} == {True}
    client.add(video)
    assert evidence() == early


def test_the_screens_of_named_moments_are_read(client, deck):
    evidence = client.select(deck, "How does the slide at 0:24 differ from that at 2:00?").evidence
    assert {(one.text, one.start_s) for one in evidence if one.text} == {
        (SLIDES[0], 23.5),
        (SLIDES[2], 119.5),
    }


def test_chapters_follow_the_slides(client, deck):
    found = client.chapters(deck).chapters
    assert [(c.start_s, c.title) for c in found] == [
        (0, "Keeping Bees"),
        (25, "The Garden"),
        (115, "The Harvest"),
    ]


def test_subtitles_come_first_and_chosen_ones_before_those_beside_the_file(client, photos, tmp_path):
    photos.write_video(path := tmp_path / "talk.mp4", [("moon", 8)], speaks_at_s=0)
    for language in ("de", "en"):
        (tmp_path / f"talk.{language}.srt").write_text(f"1\n0:0:1 --> 0:0:3\nIn {language}\n")
    assert client.transcript(path) == Transcript(
        language="en", lines=[Line(start_s=1, end_s=3, text="In en")]
    )
    (chosen := tmp_path / "mine.vtt").write_text("WEBVTT\n\n00:02.000 --> 00:04.000\nMine\n")
    client.add(path, subtitles=chosen, use="speech")
    assert [line.text for line in client.transcript(path).lines] == ["Mine"]


def test_eval_grades_open_answers_by_kind(server, deck, tmp_path):
    shared = {"video": deck.video_id, "options": ["0:30", "2:00", "Not mentioned"]}
    rows = [
        {
            "kind": "written",
            "question": "When does she talk about the soil?",
            "answer": 0,
            "accept": ["clay"],
            "evidence_s": [[25, 115]],
        },
        {
            "kind": "written",
            "question": "When does she talk about the harvest?",
            "answer": 1,
            "accept": ["nobody"],
            "evidence_s": [[900, 901]],
        },
        {
            "kind": "absent",
            "question": "When does she mention queens?",
            "answer": 2,
            "accept": [],
            "evidence_s": [],
        },
    ]
    (file := tmp_path / "questions.jsonl").write_text(
        "".join(json.dumps(shared | row) + "\n" for row in rows)
    )
    options = "--method", "dig:use=text+speech", "--frames", "1", "--server", server.address, "--json"
    _, ours = json.loads(subprocess.check_output([DIGVIDEO, "eval", file, *options], cwd=tmp_path))
    found = {name: ours[name]["all"]["estimate"] for name in ("evidence", "open_answers", "declined")}
    assert [(one["n"], one["value"]) for one in found.values()] == [(2, 0.5), (2, 0.5), (1, 1)]
    assert ours["accuracy"]["kind: written"]["estimate"]["n"] == 2
