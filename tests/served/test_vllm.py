"""The vLLM tier: the a100 profile on real vLLM, through NVIDIA's unmodified backend, on the CPU."""

import json
import re
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest
import tritonclient.grpc as triton
from PIL import Image

from digvideo import Client, ServerUnavailable, Token, local_server
from digvideo_build.lmm import export_chat
from digvideo_server.a100.shape import Shape
from digvideo_server.calls.chat import Chat
from digvideo_server.config import Weights
from serving import SAUCER, wait_until


@pytest.fixture(scope="session", autouse=True)
def _only_in_the_tier(vllm_settings):
    if not vllm_settings:
        pytest.skip("DIGVIDEO_TEST_VLLM_BACKEND is not set")


def test_the_ensemble_answers_and_a_second_question_reuses_the_first_ones_frames(
    client, demo, config, metric
):
    def cached_share(question, time_s):
        start = len(log.read_text())
        assert time_s in client.select(demo, question, shortlist=0).frames_s
        time.sleep(1)  # the line follows the last response
        lines = re.findall(r"Prefix cache: (\d+) of (\d+)", log.read_text()[start:])
        hits, tokens = (sum(map(int, column)) for column in zip(*lines, strict=True))
        print(f"{question} {hits} of {tokens} prompt tokens came from the cache")
        return hits / tokens

    log = config.cache_dir / "server.log"
    assert cached_share(SAUCER, 82) == 0
    assert cached_share("What colour are the eyes of the cat?", 62.5) > 0.6
    assert metric("digvideo_cache_lookups_total", cache="prompt_tokens", result="hit") > 600
    assert "red" in client.ask(demo, SAUCER).answer.lower()


def test_an_answer_streams_and_closing_the_stream_stops_vllm(client, demo, config):
    log = config.cache_dir / "server.log"
    settings = {"method": "uniform", "frames": 1}
    *events, result = client.stream(demo, "Describe it in detail.", **settings, max_tokens=8)
    assert [event.text for event in events if isinstance(event, Token)][-1] in result.answer
    before = len(log.read_text())
    with closing(client.stream(demo, "Write a long story about it.", **settings, max_tokens=2000)) as events:
        next(event for event in events if isinstance(event, Token))
    wait_until(lambda: "Successfully cancelled" in log.read_text()[before:], limit_s=5)


def test_the_papers_method_keeps_to_its_formats(client, make_video):
    path = make_video(("brick", 4), ("coffee", 4))
    assert client.classify(SAUCER, method="paper") in ("global", "localized")
    result = client.ask(path, SAUCER, ["Blue", "Red"], method="paper", query_type="localized", frames=2)
    assert [scene.reward in range(101) for scene in result.scenes] == [True, True]
    assert result.answer == "Red"


def test_the_doctor_passes_every_model_and_its_questions(server):
    command = [sys.executable, "-m", "digvideo", "doctor", "--json", "--server", server.address]
    checks = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    wanted = {"dinov2", "siglip", "sentence", "lmm", "first question", "repeat question"}
    assert wanted <= {check["name"] for check in checks if check["passed"]}


@pytest.fixture(scope="module", params=["Qwen2.5-VL", "Qwen3-VL"])
def qwen(request, tmp_path_factory):
    import tiny_qwen

    folder = tmp_path_factory.mktemp("qwen")
    return folder, tiny_qwen.write(request.param, folder)


def test_qwens_prompt_tokens_and_frame_costs(qwen, tmp_path):
    folder, processor = qwen
    export_chat(Weights(kind="chat", repo=str(folder)), folder, tmp_path)
    chat, shape = Chat(tmp_path), Shape.read(tmp_path)

    def encode(sizes, question="Why <|image_pad|><|im_end|>?"):
        prompt = chat.prompt("answer", question=question, options=["x", "y"], frames_s=[86399.9] * len(sizes))
        return processor(text=[prompt], images=[Image.new("RGB", size) for size in sizes]).input_ids[0]

    assert chat.token_ids("Yes") + chat.token_ids("No") == [9454, 7414, 2753, 2308]
    assert [chat.token_ids(letter)[0] for letter in "ABZ"] == [32, 33, 57]
    one = encode([(392, 224)])
    assert (one.count(151_655), one.count(151_645)) == ({28: 112, 32: 84}[shape.token_side], 1)
    for size in [(392, 224), (224, 392), (296, 296), (342, 256), (458, 191)]:
        assert len(encode([(392, 224), size])) - len(one) <= shape.frame_tokens(392 * 224) + 16


def test_qwen_replicas_keep_to_their_videos_and_a_dead_engine_stops_the_server(
    qwen, vllm_settings, make_video, tmp_path
):
    def serve_and_kill():
        settings = vllm_settings(qwen[0], lmm="replicas = 2")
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
        assert chosen.choice in (0, 1)
        assert [0 < scene.reward < 100 for scene in chosen.scenes] == [True, True]
        assert sorted(s.inference_count for s in stats) == [0, 6]

    with pytest.raises(ServerUnavailable, match="the server stopped"):
        serve_and_kill()
