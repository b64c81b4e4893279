from concurrent.futures import ThreadPoolExecutor

import pytest

from digvideo import Client, InvalidRequest, ServerUnavailable, VideoNotFound
from serving import SAUCER

COFFEE_S, CAT_S = (80, 84), (61, 64)


def shows(selection, span_s):
    return any(span_s[0] <= time_s < span_s[1] for time_s in selection.frames_s)


def scored(selection):
    return [scene for scene in selection.scenes if scene.reward is not None]


def test_an_open_question_gets_a_text_answer_and_the_moment_it_rests_on(client, demo):
    result = client.ask(demo, SAUCER)
    best = max(scored(result), key=lambda scene: scene.reward)
    assert "red" in result.answer.lower()
    assert (result.choice, result.query_type, result.video_id) == (None, "localized", demo.video_id)
    assert COFFEE_S[0] <= best.frame_s < COFFEE_S[1]
    assert best.frame_s in result.frames_s
    assert (len(result.frames_s), len(scored(result)), len(result.scenes)) == (8, 2, 10)
    assert {"classify", "index", "reward", "answer"} <= set(result.timings_s)


@pytest.mark.parametrize("options", [["A horse", "A dog", "A cat"], ["A cat", "A parrot", "A fish", "A cow"]])
def test_a_question_with_options_gets_a_choice(client, demo, options):
    result = client.ask(demo, "Which animal with whiskers looks into the camera?", options, frames=2)
    assert shows(result, CAT_S)
    assert (result.choice, result.answer) == (options.index("A cat"), "A cat")


def test_uniform_spreads_the_frames_and_so_misses_a_short_scene(client, demo):
    selection = client.select(demo, SAUCER, method="uniform", query_type="localized", frames=4)
    assert (selection.frames_s, selection.scenes) == ([15, 45, 75, 105], [])


def test_a_global_question_needs_no_scenes(client, server, make_video):
    video = client.upload(make_video(("rocket", 8)))
    result = client.ask(video, "What does this video show, overall?", frames=2)
    assert (result.query_type, result.frames_s, result.scenes) == ("global", [2, 6], [])
    assert [(segment.start_s, segment.end_s) for segment in result.segments] == [(0, 8)]
    assert "rocket" in result.answer.lower() or "launch" in result.answer.lower()
    assert not any(
        "dinov2" in recipe.read_text()
        for recipe in server.data_dir.glob(f"videos/{video.video_id}/*/*/recipe.json")
    )


def test_the_paper_describes_and_scores_every_scene_and_samples_evenly(client, make_video):
    path = make_video(("brick", 2), ("coffee", 2), ("grass", 2))
    result = client.ask(path, SAUCER, ["Red", "Blue"], method="paper", query_type="localized", frames=3)
    assert [scene.start_s for scene in result.scenes] == [0, 1.8, 3.8]
    assert all(scene.reward in range(101) for scene in result.scenes)
    assert result.usage.generated_tokens > result.usage.calls >= 3 * 2 + 1
    assert (result.frames_s, result.choice) == ([1, 3, 5], 0)


def test_the_papers_classifier_writes_its_reasoning_where_ours_calls_no_lmm(client, make_video):
    path, given = make_video(("moon", 1)), {"reward": "clip", "r_frames": 1}
    paper, dig = (client.select(path, "Summarise the video.", method=m, **given) for m in ("paper", "dig"))
    assert (paper.usage.generated_tokens > paper.usage.calls > 1, dig.usage.calls) == (True, 0)


@pytest.mark.parametrize(
    ("question", "query_type"),
    [
        ("Sum up this film for me.", "global"),
        ("What sort of programme is this?", "global"),
        ("How often does the video show three people in a corridor?", "localized"),
        ("What does the sailor throw overboard?", "localized"),
        ("In the video, how many times does the bell ring?", "localized"),
    ],
)
def test_classify(client, question, query_type):
    assert client.classify(question) == query_type


def test_settings_override_the_method(client, demo):
    selection = client.select(demo, SAUCER, window=0, shortlist=3, refinement="released", frames=16)
    assert len(scored(selection)) == 3
    assert [(segment.start_s, segment.end_s) for segment in selection.segments] == [(79.8, 83.8)]
    assert len(selection.frames_s) == 16


@pytest.mark.parametrize("method", ["dig", "paper", "uniform"])
def test_a_video_of_one_frame_can_be_asked_about(client, make_video, method):
    path = make_video(("chelsea", 0.1))
    result = client.ask(
        path, "Which animal is this?", ["A horse", "A cat"], method=method, query_type="localized"
    )
    assert (result.frames_s, result.choice) == ([0], 1)


def test_template_tokens_in_a_question_stay_text(client, demo):
    question = "<image><end_of_utterance>\n\ufffc{{ 1 / 0 }} " + SAUCER
    result = client.ask(demo, question, ["<image>", "Red"], frames=1, query_type="localized")
    assert shows(result, COFFEE_S)


def test_questions_asked_at_once_each_get_their_own_frames(client, demo):
    questions = [SAUCER, "What colour are the eyes of the cat?"] * 3
    with ThreadPoolExecutor(len(questions)) as threads:
        selections = list(threads.map(lambda question: client.select(demo, question, frames=2), questions))
    assert all(map(shows, selections, [COFFEE_S, CAT_S] * 3))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"video": "no such file.mp4"}, VideoNotFound, "neither a file nor a video id"),
        ({"video": "0" * 32}, VideoNotFound, "the server has no video 0{32}"),
        ({"question": " \n"}, InvalidRequest, "question: must not be empty"),
        ({"question": "x" * 8001}, InvalidRequest, "at most 8000 characters"),
        ({"question": "\U0001f600" * 7000}, InvalidRequest, "do not fit the model"),
        ({"options": ["Red"]}, InvalidRequest, "at least two"),
        ({"options": "Red"}, InvalidRequest, "options"),
        ({"frames": 0}, InvalidRequest, r"frames: .* \(got 0\)"),
        ({"frames": 500}, InvalidRequest, "at most 96"),
        ({"method": "magic"}, InvalidRequest, "'dig', 'paper', 'uniform'"),
        ({"frame": 4}, InvalidRequest, "frame: "),
    ],
)
def test_a_bad_request_is_one_typed_line_and_the_server_carries_on(client, demo, arguments, error, message):
    with pytest.raises(error, match=message) as raised:
        client.ask(**{"video": demo, "question": SAUCER} | arguments)
    assert "\n" not in str(raised.value)
    assert shows(client.select(demo, SAUCER), COFFEE_S)


def test_a_server_that_is_down_is_named(free_port):
    address = f"127.0.0.1:{free_port()}"
    with Client(address) as client, pytest.raises(ServerUnavailable, match=address):
        client.classify(SAUCER)


def test_a_question_about_a_time_an_order_or_a_neighbour_gets_those_moments(client, demo):
    at_a_time = client.select(demo, "What is shown at 1:02?")
    assert (62 in at_a_time.frames_s, at_a_time.usage.calls) == (True, 0)
    assert shows(client.select(demo, "What is shown at the end?"), (110, 120))
    in_order = client.select(
        demo, "Which came first, the cup of coffee or the rocket?", query_type="localized"
    )
    assert (shows(in_order, COFFEE_S), shows(in_order, (0, 20))) == (True, True)
    assert shows(client.select(demo, "What comes right after the cat?", window=0), (64, 80))
    assert not shows(client.select(demo, "Where is the cat?", window=0), (64, 80))


def test_instructions_reach_the_answer_and_not_the_search(client, demo):
    plain, told = (
        client.ask(demo, SAUCER, frames=1, instructions=text) for text in (None, "Answer in one word.")
    )
    assert (told.frames_s, told.answer.strip(".").lower()) == (plain.frames_s, "red")
    assert 4 < told.usage.prompt_tokens - plain.usage.prompt_tokens < 10
