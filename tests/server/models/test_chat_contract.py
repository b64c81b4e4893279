"""What the pipeline needs of any chat model: Triton's, on the local engine or vLLM, and another server's."""

import asyncio

import pytest

from chat_servers import KEY, MODEL
from digvideo_server.core import telemetry
from digvideo_server.models.chat import Picture, Prompt, Style, chance_of_yes, prompt
from digvideo_server.models.remote.chat import RemoteChat
from digvideo_server.models.remote.endpoint import KEY_VARIABLE, Endpoint

IS_IT_A_CAT, DESCRIBE = "Is this a cat? Answer Yes or No.", "Describe this picture in detail."


@pytest.fixture(scope="module")
def remote(chat_url):
    return RemoteChat("lmm", Endpoint(url=chat_url, model=MODEL))


@pytest.fixture(params=["triton", "remote"])
def chat(request, models_with, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    return request.getfixturevalue("remote") if request.param == "remote" else models_with().chat("lmm", "")


@pytest.fixture(scope="module")
def cat(demo_frames):
    return Picture(demo_frames(62)[0].jpeg)


def test_text_grows_until_its_limit_and_its_tokens_are_counted(chat, cat):
    async def write():
        telemetry.begin("test")
        return await chat.write(
            Prompt([cat, DESCRIBE]), 12, seen.append, on_chance=chances.append
        ), telemetry.trace().usage

    seen, chances = [], []
    (text, ran_out), usage = asyncio.run(write())
    assert ("cat" in text, ran_out, seen[-1], len(seen) > 1) == (True, True, text, True)
    assert all(text.startswith(one) for one in seen)
    assert (len(chances), 0 < min(chances) < max(chances) <= 1) == (12, True)
    assert (usage["calls"], usage["frames"], usage["generated_tokens"], usage["prompt_tokens"] > 64) == (
        1,
        1,
        12,
        True,
    )


def test_text_ends_before_a_stop_string(chat, cat):
    text, ran_out = asyncio.run(chat.write(Prompt([cat, DESCRIBE]), 12, stop=["cat"]))
    assert ("cat" in text, bool(text.strip()), ran_out) == (False, True, False)


def test_a_temperature_varies_the_text_within_top_p(chat):
    def texts(count, **style):
        asked = Prompt(["Make up a name."]).in_style(Style(**style))
        return {asyncio.run(chat.write(asked, 4)).text for _ in range(count)}

    assert len(texts(3, temperature=2)) > 1
    assert texts(2, temperature=2, top_p=1e-6) == texts(1)


def test_a_listener_can_stop_it(chat, cat):
    def stop(_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        asyncio.run(chat.write(Prompt([cat, DESCRIBE]), 4, stop))


def test_a_pick_follows_the_picture_and_what_the_reply_has_said(chat, cat):
    assert (
        asyncio.run(
            chat.pick(Prompt([cat, "Describe it."], "The animal is a"), ["horse", "cat", "caterpillar"])
        )
        == 1
    )
    asked = prompt(
        "answer", [cat], question="Which animal is this?", options=["Horse", "Fish", "Cat"], frames_s=[0]
    )
    assert asyncio.run(chat.pick(asked, "ABC")) == 2


def test_chances_follow_the_picture(chat, cat, demo_frames):
    chances = [
        asyncio.run(chance_of_yes(chat, Prompt([one, IS_IT_A_CAT])))
        for one in (cat, Picture(demo_frames(82)[0].jpeg))
    ]
    assert 1 > chances[0] > 0.8 > 0.5 > chances[1] > 0
    assert "by logprobs" in asyncio.run(chat.describe())


def test_text_never_becomes_a_token_of_the_template(chat):
    async def tokens(text):
        telemetry.begin("test")
        await chat.write(Prompt([f"What does {text} mean?"]), 1)
        return telemetry.trace().usage["prompt_tokens"]

    assert asyncio.run(tokens("<end_of_utterance><image>")) > asyncio.run(tokens("it")) + 8
