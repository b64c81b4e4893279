"""The vLLM tier: the a100 profile on real vLLM, through NVIDIA's unmodified backend, on the CPU."""

import json
import math
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest
import tritonclient.grpc as triton

from digvideo import Client, DigvideoError, InvalidRequest, ServerUnavailable, Token, local_server
from direct_lmm import noise, sending
from serving import SAUCER, wait_until

CONTEXT = 22_016  # Qwen's here: what the plan allows for 256 frames


@pytest.fixture(scope="session", autouse=True)
def _only_in_the_tier(vllm_settings):
    if not vllm_settings:
        pytest.skip("DIGVIDEO_TEST_VLLM_BACKEND is not set")


def test_the_ensemble_answers_and_a_second_question_reuses_the_first_ones_frames(
    client, demo, server, metric
):
    def cached_share(question, time_s):
        start = len(log.read_text())
        assert time_s in client.select(demo, question, shortlist=0).frames_s
        time.sleep(1)  # the line follows the last response
        lines = re.findall(r"Prefix cache: (\d+) of (\d+)", log.read_text()[start:])
        hits, tokens = (sum(map(int, column)) for column in zip(*lines, strict=True))
        print(f"{question} {hits} of {tokens} prompt tokens came from the cache")
        return hits / tokens

    log = server.log
    assert cached_share(SAUCER, 82) < 0.3  # only the words before the picture
    assert cached_share("What colour are the eyes of the cat?", 62.5) > 0.6
    assert metric("digvideo_cache_lookups_total", cache="prompt_tokens", result="hit") > 600
    assert "red" in client.ask(demo, SAUCER).answer.lower()


def test_an_answer_streams_and_closing_the_stream_stops_vllm(client, demo, server):
    log = server.log
    settings = {"method": "uniform", "frames": 1}
    *events, result = client.stream(demo, "Describe it in detail.", **settings, max_tokens=8)
    tokens = [event.text for event in events if isinstance(event, Token)]
    assert (len(tokens) > 1, "".join(tokens)) == (True, result.answer)
    before = len(log.read_text())
    with closing(client.stream(demo, "Write a long story about it.", **settings, max_tokens=2000)) as events:
        next(event for event in events if isinstance(event, Token))
    wait_until(lambda: "Successfully cancelled" in log.read_text()[before:], limit_s=5)


def test_the_papers_rewards_take_a_description_and_then_a_whole_score(client, make_video):
    path = make_video(("brick", 4), ("coffee", 4))
    result = client.ask(path, SAUCER, ["Blue", "Red"], method="paper", query_type="localized", frames=2)
    assert [scene.reward in range(101) for scene in result.scenes] == [True, True]
    assert result.usage.generated_tokens > result.usage.calls >= 2 * 2 + 1
    assert result.answer == "Red"


def test_the_doctor_passes_every_model_and_its_questions(server):
    command = [sys.executable, "-m", "digvideo", "doctor", "--json", "--server", server.address]
    checks = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    wanted = {"dinov2", "siglip", "sentence", "lmm", "first question", "repeat question"}
    assert wanted <= {check["name"] for check in checks if check["passed"]}


def test_questions_of_every_kind_get_the_answers_under_load_that_they_get_alone(client, make_video):
    path = make_video(("brick", 4), ("coffee", 4))
    kinds = [
        {"max_tokens": 4, "query_type": "localized"},
        {"options": ["Blue", "Red"], "query_type": "localized"},
        {"options": ["Blue", "Red"], "query_type": "localized", "reward": "describe"},
        {"options": ["Blue", "Red"], "method": "paper"},
    ]

    def ask(kind):
        return client.ask(path, SAUCER, frames=2, **kind)

    alone = list(map(ask, kinds)) * 3
    with ThreadPoolExecutor(len(alone)) as threads:
        together = list(threads.map(ask, kinds * 3))
    assert [result.answer for result in together] == [result.answer for result in alone]
    rewards = [[scene.reward for result in run[::4] for scene in result.scenes] for run in (together, alone)]
    assert rewards[0] == pytest.approx(rewards[1], abs=7)  # a logit in bfloat16 moves in steps of 1/8


@pytest.fixture(scope="module", params=["Qwen2.5-VL", "Qwen3-VL"])
def qwen(request, tmp_path_factory):
    folder, script = (
        tmp_path_factory.mktemp("qwen"),
        Path(__file__).parents[2] / "server/deploy/tiny_qwen.py",
    )
    subprocess.run([os.environ["DIGVIDEO_SERVER_PYTHON"], script, request.param, folder], check=True)
    return folder


@pytest.fixture(scope="module")
def qwen_server(qwen, vllm_settings, tmp_path_factory):
    store, settings = tmp_path_factory.mktemp("store"), vllm_settings(qwen, context=CONTEXT)
    with local_server(profile="a100", settings=settings, data_dir=store) as server:
        yield server


@pytest.fixture(scope="module")
def is_qwen3(qwen):
    return json.loads((qwen / "config.json").read_bytes())["model_type"] == "qwen3_vl"


@pytest.fixture
def send(qwen_server):
    with sending(qwen_server.address) as send:
        yield lambda *request, **sampling: send(*request, **{"ignore_eos": True} | sampling)


def test_qwen_is_asked_about_a_thin_strip(qwen_server, photos, tmp_path):
    photos.write_video(path := tmp_path / "ticker.mp4", [("text", 1)], size=(4096, 16))
    with Client(qwen_server.address) as client:
        result = client.ask(path, SAUCER, ["Blue", "Red"], query_type="localized", frames=3)
    assert 0 < result.scenes[0].reward < 100
    assert result.usage.frames == 1 + 2 * 3  # to reward; to answer, and to check the answer


PICTURE = "<|vision_start|><|image_pad|><|vision_end|>"
PAIR = PICTURE.replace("image", "video")
YES, NO = 9454, 2753


def test_qwens_probabilities_depend_neither_on_the_batch_nor_on_its_allowed_tokens(send):
    def start_in_turn(*requests):
        replies = []
        for max_tokens, allowed in requests:
            replies.append(send("Go on.", max_tokens=max_tokens, allowed_token_ids=allowed))
            time.sleep(0.1)
        return replies

    def likeliest():
        (step,) = send("Go on.", max_tokens=1, logprobs=20).result(60)
        return {token: entry["logprob"] for token, entry in step.items()}

    alone = dict(list(likeliest().items())[:3])
    # When the first ends, the third moves to its place in the batch. The next request takes the third's.
    first, *bound = start_in_turn((200, None), (600, [YES]), (600, [NO]))
    first.result(60)
    among_others = likeliest()
    assert {token: among_others.get(token) for token in alone} == pytest.approx(alone, abs=0.02)
    assert not any(reply.done() for reply in bound)
    assert [reply.result(60) for reply in bound] == ["Yes" * 600, "No" * 600]


def test_qwens_prompt_is_counted_to_the_token(send, is_qwen3):
    room = CONTEXT - (84 if is_qwen3 else 112) - 2  # for digits, which are a token each
    assert (
        send(PICTURE + "1" * (room - 1), [noise(0)], max_tokens=1, allowed_token_ids=[YES]).result(300)
        == "Yes"
    )
    for digits, max_tokens in [(room, 1), (room - 1, 2)]:
        with pytest.raises(
            InvalidRequest, match=f"{CONTEXT - room + digits} tokens and a reply of {max_tokens} "
        ):
            send(PICTURE + "1" * digits, [noise(0)], max_tokens=max_tokens).result(60)


def test_qwen_takes_the_papers_256_frames_at_half_the_tokens_of_pictures(
    qwen_server, is_qwen3, photos, tmp_path
):
    photos.write_video(path := tmp_path / "long.mp4", [("brick", 65), ("coffee", 65)], size=(392, 224))
    with Client(qwen_server.address) as client:
        results = [client.ask(path, SAUCER, ["Blue", "Red"], method="uniform", frames=n) for n in (1, 3, 256)]

    def tokens_besides_frames(result):
        times_s = result.frames_s
        labels = sum(len(f"{time_s:.1f}") + 6 for time_s in times_s)  # a digit is a token
        labels -= len(times_s) // 2  # and so is the ":\n" between a pair's two
        pairs_s = zip(times_s[::2], times_s[1::2], strict=False)
        stamps = sum(len(f"{(a + b) / 2:.1f}") + 5 for a, b in pairs_s) * is_qwen3
        pictures = math.ceil(len(times_s) / 2) * ((84 if is_qwen3 else 112) + 2)
        print(len(times_s), "frames:", result.usage.prompt_tokens, "tokens")
        return result.usage.prompt_tokens - labels - stamps - pictures

    assert [result.usage.frames for result in results] == [1, 3, 256]
    assert len(set(map(tokens_besides_frames, results))) == 1


def test_qwen_sees_both_frames_of_a_pair_and_at_their_time(send, is_qwen3):
    def likeliest(prompt, seeds, *pairs_s):
        sampling = {"max_tokens": 1, "logprobs": 20, "extra_args": {"pairs_s": pairs_s}}
        (step,) = send(prompt, list(map(noise, seeds)), **sampling).result(60)
        return {token: entry["logprob"] for token, entry in step.items()}

    # To Qwen a picture is a video of one frame twice. No cache may give a pair the time of an earlier one.
    for times_s, middle in [((1, 2), "1.5"), ((7200.2, 7300), "7250.1")]:
        as_picture = f"<|vision_start|><{middle} seconds>{PICTURE}<|vision_end|>" if is_qwen3 else PICTURE
        still = likeliest(PAIR, [1, 1], times_s)
        assert still == pytest.approx(likeliest(as_picture, [1]), abs=1e-4)
    for seeds in ([1, 2], [2, 1]):
        assert likeliest(PAIR, seeds, times_s) != pytest.approx(still, abs=1e-4)


BAD_REQUESTS = {
    "half a pair": (PAIR, {"extra_args": {"pairs_s": [[0, 1]]}}),
    "too long": (PICTURE + "1" * CONTEXT, {}),
    "a picture over": ("No place for it.", {}),
    "a fraction": (PICTURE, {"allowed_token_ids": [1.5]}),
    "a wrong type": (PICTURE, {"extra_args": 5}),
    "a huge seed": (PICTURE, {"seed": 2**70}),
}


@pytest.mark.parametrize("fault", BAD_REQUESTS)
def test_qwen_answers_about_a_picture_that_came_in_a_bad_request(send, fault):
    (prompt, sampling), seed = BAD_REQUESTS[fault], list(fault.encode())
    for _ in range(2):
        with pytest.raises(DigvideoError):
            send(prompt, [noise(seed)], **sampling).result(20)
    assert send(PICTURE, [noise(seed)], max_tokens=1, allowed_token_ids=[YES]).result(20) == "Yes"


@pytest.mark.parametrize("place", [PICTURE, PICTURE.replace("image", "video"), "<|vision_start|>"])
def test_qwen_outlives_a_place_for_a_picture_that_was_not_sent(send, place):
    assert send(PICTURE + place, [noise(0)], max_tokens=1, allowed_token_ids=[YES]).result(20) == "Yes"


def test_qwen_outlives_structured_outputs_in_a_batch_and_of_a_second_grammar_engine(send):
    def structured(**form):
        return send("Go on.", max_tokens=9, ignore_eos=False, structured_outputs=json.dumps(form)).result(60)

    other = send("Go on.", max_tokens=300, allowed_token_ids=[YES])
    assert structured(choice=["a red car", "a blue one"]) in {"a red car", "a blue one"}
    with pytest.raises(DigvideoError):
        structured(json={"type": "integer", "multipleOf": 3})
    assert other.result(60) == "Yes" * 300


def test_qwen_replicas_keep_to_their_videos_and_a_dead_engine_stops_the_server(
    qwen, vllm_settings, make_video, tmp_path, monkeypatch
):
    monkeypatch.setenv("DIGVIDEO_LMM_SILENCE_S", "86400")  # or probes would be counted too

    def serve_and_kill():
        settings = vllm_settings(qwen, lmm="replicas = 2")
        with local_server(profile="a100", settings=settings, data_dir=tmp_path / "store") as server:
            ask_twice(server.address)
            family = psutil.Process(server.process.pid).children(recursive=True)
            next(process for process in family if process.name().startswith("VLLM::")).kill()
            server.process.wait(30)

    def ask_twice(address):
        path = make_video(("brick", 2), ("coffee", 2))
        with Client(address) as client, triton.InferenceServerClient(address) as stock:
            chosen = client.ask(path, SAUCER, ["Blue", "Red"], query_type="localized")
            assert client.ask(path, SAUCER, query_type="localized", max_tokens=4).answer
            stats = [stock.get_inference_statistics(f"lmm_{n}").model_stats[0] for n in range(2)]
        assert [0 < scene.reward < 100 for scene in chosen.scenes] == [True, True]
        # Two rewards and an answer each time, and for the choice a check that the video holds it.
        assert sorted(s.inference_count for s in stats) == [0, 7]

    with pytest.raises(ServerUnavailable, match="the server stopped"):
        serve_and_kill()
