"""The ways in which OpenAI-style servers differ, each put on by a stand-in on loopback."""

import asyncio
import base64
import io
import json
import logging
import math
from dataclasses import dataclass, field

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from PIL import Image

from chat_servers import KEY
from digvideo import DigvideoError, InvalidRequest, ServerError, ServerUnavailable
from digvideo_server.core import telemetry
from digvideo_server.models.chat import Picture, Prompt, chance_of_yes
from digvideo_server.models.remote import completions
from digvideo_server.models.remote.chat import RemoteChat, named_in
from digvideo_server.models.remote.endpoint import KEY_VARIABLE, Endpoint
from digvideo_server.models.sentences import write_sentences

COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)]
ASKED = Prompt(["Is it red?"])


def jpeg(colour):
    Image.new("RGB", (320, 180), colour).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


FOUR = Prompt([part for colour in COLOURS for part in ("Frame:", Picture(jpeg(colour)))])


def pictures_in(body):
    parts = [
        part for turn in body["messages"] if isinstance(turn["content"], list) for part in turn["content"]
    ]
    urls = [part["image_url"]["url"] for part in parts if "image_url" in part]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def error(status, message, headers=None, **more):
    return web.json_response({"error": {"message": message, **more}}, status=status, headers=headers)


@dataclass
class StandIn:
    """`objects` may answer a request in its place. A delta is a piece of text, or its fields."""

    deltas: tuple = ("Yes",)
    objects: object = lambda body: None
    likeliest: dict = field(default_factory=lambda: {"Yes": 0.6, " yes": 0.2, "No": 0.1})
    picture_tokens: int = 100
    finish_reason: str | None = "stop"
    usage: dict = field(default_factory=dict)
    bodies: list = field(default_factory=list)

    async def handle(self, request):
        assert request.headers["Authorization"] == f"Bearer {KEY}"
        self.bodies.append(body := await request.json())
        if (objection := self.objects(body)) is not None:
            return objection
        usage = {
            "prompt_tokens": 10 + self.picture_tokens * len(pictures_in(body)),
            "completion_tokens": 3,
        } | self.usage
        top = [{"token": token, "logprob": math.log(p)} for token, p in self.likeliest.items()]
        logprobs = {"content": [top[0] | {"top_logprobs": top}]} if top and body.get("logprobs") else None
        if not body.get("stream"):
            choice = {"message": {"content": "".join(self.deltas)}, "finish_reason": "stop"}
            return web.json_response({"choices": [choice], "usage": usage})
        choices = [
            {"delta": {"content": d} if isinstance(d, str) else d, "logprobs": logprobs} for d in self.deltas
        ]
        chunks = [
            {"choices": [one]} for one in [*choices, {"delta": {}, "finish_reason": self.finish_reason}]
        ]
        events = [*map(json.dumps, [*chunks, {"choices": [], "usage": usage}]), "[DONE]"]
        return web.Response(
            text=": ping\n\n" + "".join(f"data: {one}\n\n" for one in events),
            content_type="text/event-stream",
        )

    def run(self, use):
        async def served():
            telemetry.begin("test")
            self.spent = telemetry.trace().usage
            (app := web.Application()).router.add_post("/v1/chat/completions", self.handle)
            async with TestServer(app) as server:
                return await use(RemoteChat("lmm", Endpoint(url=str(server.make_url("/v1/")), model="m")))

        return asyncio.run(served())

    def write(self, asked=ASKED, max_tokens=50):
        return self.run(lambda chat: chat.write(asked, max_tokens)).text

    def weigh(self):
        async def use(chat):
            return await chance_of_yes(chat, ASKED), await chat.describe()

        chance, way = self.run(use)
        return round(chance, 2), way.partition("rewards by ")[2]


@pytest.fixture(autouse=True)
def quickly_and_with_a_key(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, f"{KEY}\n")
    monkeypatch.setattr(completions, "_FIRST_WAIT_S", 0.001)
    monkeypatch.setattr(completions, "_PATIENCE_S", 1)


def test_logprobs_add_up_the_spellings_and_a_word_that_is_not_listed_is_unlikely():
    assert StandIn().weigh() == (0.89, "logprobs")
    assert StandIn(likeliest={"Yes": 0.9, "The": 0.04}).weigh() == (0.98, "logprobs")


@pytest.mark.parametrize(
    ("said", "chance"), [("Yes, 90%", 0.9), ("**No** 80%", 0.2), ("No (5%)", 0.05), ("Yes.", 0.75)]
)
def test_a_server_that_ignores_logprobs_is_asked_how_sure_it_is(said, chance):
    assert (server := StandIn((said,), likeliest={})).weigh() == (chance, "stated confidence")
    assert "confidence" in server.bodies[-1]["messages"][0]["content"]


def test_openais_reasoning_models_name_each_parameter_that_they_refuse():
    def objects(body):
        refused = {"max_tokens", "temperature", "logprobs"} & body.keys()
        refused |= {"reasoning_effort"} if body["reasoning_effort"] == "none" else set()
        return error(400, f"Unsupported parameter: '{min(refused)}'") if refused else None

    assert (server := StandIn(("No 99",), objects)).weigh() == (0.01, "stated confidence")
    assert (server.bodies[-1]["max_completion_tokens"] > 4000, server.bodies[-1]["reasoning_effort"]) == (
        True,
        "low",
    )


def test_gemini_names_none_and_counts_thoughts_only_in_the_total():
    refusal = [{"error": {"code": 400, "message": "Request contains an invalid argument."}}]
    server = StandIn(
        objects=lambda body: web.json_response(refusal, status=400) if "logprobs" in body else None,
        usage={"total_tokens": 300},
    )
    assert (server.write(), server.bodies[-1]["temperature"], server.spent["generated_tokens"]) == (
        "Yes",
        0,
        290,
    )


def test_a_server_that_will_not_stream_is_not_asked_to():
    assert (
        StandIn(objects=lambda body: error(400, "You may not stream") if "stream" in body else None).write()
        == "Yes"
    )


@pytest.mark.parametrize(
    "thoughts",
    [
        ({"reasoning_content": "No, or is it?"},),
        ({"reasoning": "No, or is it?", "content": ""},),
        ("<", "think>No, or", " is it?</th", "ink>\n\n"),
        ("<thought>No</thought>",),
        ("No, or is it?", "</think>", "\n"),
    ],
)
def test_thoughts_are_given_room_and_are_no_part_of_the_answer(thoughts):
    server, seen = StandIn((*thoughts, "Yes", " 70"), usage={"completion_tokens": 900}), []
    assert server.run(lambda chat: write_sentences(chat, ASKED, 20, 2, bool, seen.append)) == "Yes 70"
    assert (seen, server.bodies[-1]["max_tokens"] > 4000) == (["Yes 70"], True)
    assert server.weigh() == (0.7, "stated confidence")


def test_a_model_that_starts_to_think_later_is_then_given_room():
    def objects(body):
        is_cut = "red" in json.dumps(body) and body["max_tokens"] < 4000
        server.deltas, server.finish_reason = ((), "length") if is_cut else (("Yes",), "stop")

    server = StandIn(objects=objects)
    assert server.write() == "Yes"


@pytest.mark.parametrize(
    ("server", "message"),
    [
        (StandIn(("<think>Hm",), finish_reason="length"), "thoughts, but no answer"),
        (StandIn((), finish_reason="content_filter"), "would not answer"),
        (StandIn(("It is",), finish_reason=None), "broke off"),
        (StandIn(objects=lambda _: web.Response(text="<html>")), "does not speak the OpenAI API"),
        (StandIn(objects=lambda _: error(404, 'model "m" not found')), "404 model .*not found"),
        (StandIn(objects=lambda _: web.Response(status=307, headers={"Location": "/v1/other"})), "307"),
    ],
)
def test_what_is_no_answer_is_an_error(server, message):
    with pytest.raises(DigvideoError, match=message):
        server.write()


def test_tokens_are_counted_though_the_rest_of_an_answer_is_not_wanted():
    server = StandIn(("One. ", "Two. ", "Three. ", "Four."))
    assert server.run(lambda chat: write_sentences(chat, ASKED, 50, 1, bool)) == "One."
    assert server.spent == {"calls": 1, "frames": 0, "prompt_tokens": 10, "generated_tokens": 3}


@pytest.mark.parametrize(
    ("status", "message", "most", "remembered"),
    [
        (400, "At most 2 image(s) may be provided in one prompt.", 2, True),
        (500, "this model only supports one image while more than one image requested", 1, True),
        (400, "request (5000 tokens) exceeds the available context size (4096 tokens)", 1, False),
        (400, "This model's maximum context length is 4096 tokens.", 2, False),
    ],
)
def test_frames_share_sheets_until_the_server_takes_them(status, message, most, remembered):
    async def twice(chat):
        await chat.write(FOUR, 5)
        server.bodies.clear()
        await chat.write(FOUR, 5)

    server = StandIn(objects=lambda body: error(status, message) if len(pictures_in(body)) > most else None)
    server.run(twice)
    sheets = pictures_in(server.bodies[-1])
    assert (len(sheets), len(server.bodies) == 1, server.spent["frames"]) == (most, remembered, 8)
    tiles = [s.getpixel((x, y)) for s in sheets for y in range(45, s.height, 90) for x in (80, 240)]
    assert [tuple(255 * (value > 127) for value in tile) for tile in tiles] == COLOURS


def test_a_context_that_is_too_short_even_then_is_named():
    server = StandIn(
        objects=lambda body: error(400, "context length") if "Frame" in json.dumps(body) else None
    )
    with pytest.raises(InvalidRequest, match="too short a context"):
        server.write(FOUR)


@pytest.mark.parametrize(
    "objection",
    [
        (
            500,
            "image input is not supported - hint: you may need to provide the mmproj",
        ),
        (400, "Model does not support images. Please use a model that does."),
        (400, "Invalid content type. image_url is only supported by certain models."),
        (400, "m is not a multimodal model"),
        None,
    ],
)
def test_a_model_that_refuses_or_ignores_pictures_is_named_but_can_still_read(objection):
    server = StandIn(
        objects=lambda body: error(*objection) if objection and pictures_in(body) else None, picture_tokens=4
    )
    assert server.write() == "Yes"
    with pytest.raises(InvalidRequest, match=r"m at 127.0.0.1:\d+ takes no pictures"):
        server.write(FOUR)


def test_passing_failures_are_waited_out_for_as_long_as_the_server_asks(monkeypatch):
    async def sleep(pause_s, real=asyncio.sleep):
        pauses_s.append(pause_s)
        await real(0)

    failures = [
        error(429, "Rate limit reached", {"Retry-After": "7"}),
        web.json_response([{"error": {"details": [{"retryDelay": "11s"}]}}], status=429),
        error(503, "Loading model"),
        web.Response(status=502, text="<h1>Bad Gateway</h1>"),
        web.Response(
            text='data: {"error": {"message": "the engine died"}}\n\n', content_type="text/event-stream"
        ),
    ]
    pauses_s = []
    monkeypatch.setattr(completions, "_PATIENCE_S", 90)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    assert StandIn(objects=lambda _: failures.pop(0) if failures else None).write() == "Yes"
    assert [round(pause_s) for pause_s in pauses_s if pause_s] == [7, 11, 0, 0, 0]


def test_a_failure_that_will_not_pass_is_not_retried():
    with pytest.raises(ServerUnavailable, match="429 Tomorrow"):
        StandIn(objects=lambda _: error(429, "Tomorrow", {"Retry-After": "86400"})).write()
    with pytest.raises(ServerError, match="no credit left"):
        (server := StandIn(objects=lambda _: error(429, "Pay", code="insufficient_quota"))).write()
    assert len(server.bodies) == 1


@pytest.mark.parametrize("status", [400, 401, 500])
def test_a_key_that_the_server_quotes_goes_no_further(status, caplog):
    with caplog.at_level(logging.DEBUG), pytest.raises(DigvideoError, match=str(status)) as raised:
        StandIn(objects=lambda _: error(status, f"Incorrect key {KEY}")).write()
    assert KEY not in str(raised.value) + caplog.text


@pytest.mark.parametrize(
    ("said", "choice"),
    [
        ("B", 1),
        (" b.", 1),
        ("**C**. A cat", 2),
        ("The answer is (A).", 0),
        ("A red one, so B", 1),
        ("I'd say C", 2),
        ("A is right", 0),
        ("Either A or B", None),
        ("A red one", None),
        ("", None),
    ],
)
def test_a_choice_is_read_from_free_text(said, choice):
    assert named_in(said, "ABCDEFGHI") == choice


def test_a_model_that_names_no_choice_is_asked_again_and_never_guessed_for():
    with pytest.raises(ServerError, match="named none"):
        (server := StandIn(("Let me see",))).run(lambda chat: chat.pick(ASKED, "AB"))
    assert server.bodies[-1]["messages"][0]["content"].endswith("A, B? Reply with it and nothing else.")
