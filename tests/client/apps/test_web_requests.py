"""How the HTTP API reads a request, however the network cuts it up."""

import asyncio
import base64
import hashlib
import json
from contextlib import closing
from itertools import batched

import httpx2
import pytest

from digvideo import Turn
from digvideo.apps.web.completions import settled
from digvideo.apps.web.errors import Refusal
from digvideo.apps.web.forms import Form
from digvideo.apps.web.inline import Inline
from digvideo.apps.web.messages import read_messages
from digvideo.apps.web.parameters import ChatRequest
from digvideo.wire.stops import before_stop
from digvideo.wire.video_id import id_of

CONTENT = bytes(range(256)) * 2 + b"\r\n--x"
LETTERS, MARK = base64.b64encode(CONTENT).decode(), f"data:{id_of(hashlib.sha256(CONTENT).hexdigest())}"
VIDEO = {"type": "video_url", "video_url": {"url": "0" * 32}}
SIZES = 1, 3, 7, 100, 10**6


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DIGVIDEO_CACHE_DIR", str(tmp_path))


async def cut(body, size):
    for piece in batched(body, size, strict=False):
        yield bytes(piece)


def without_videos(text, size):
    with closing(Inline()) as inline:
        return json.loads(asyncio.run(inline.read(cut(text.encode(), size))))


@pytest.mark.parametrize(
    ("key", "written"),
    [
        ("url", f"data:video/mp4;base64,{LETTERS}"),
        ("url", f"data:video/webm;codecs=vp8,opus;base64,{LETTERS.rstrip('=')}"),
        ("url", f"data:video/mp4;base64,{LETTERS}".replace("/", r"\/").replace("+", r"\u002B")),
        ("file_data", base64.encodebytes(CONTENT).decode().replace("\n", r"\r\n").replace("=", r"\u003d")),
    ],
    ids=["plain", "from a browser", "escaped", "in lines with no header"],
)
def test_base64_becomes_its_videos_id_and_text_that_looks_like_it_stays(key, written):
    text = json.dumps({key: "data:;base64,AAAA"})
    body = f'[{{"{key}" : "{written}"}}, {json.dumps(text)}, {{"url": "s3://b/k"}}, {{"{key}":"{written}"}}]'
    for size in SIZES:
        assert without_videos(body, size) == [{key: MARK}, text, {"url": "s3://b/k"}, {key: MARK}]


@pytest.mark.parametrize(
    "url", ["data:video/mp4,plain", "data:video/jpeg;base64,AAAA,AAAA", "data:;base64,A"]
)
def test_what_is_not_one_file_in_base64_is_refused(url):
    with pytest.raises(Refusal, match="one file, in base64"):
        without_videos(json.dumps({"url": url}), 5)


def read_form(parts, size=100, end=None):
    async def read():
        return b"".join([piece async for piece in form.content(cut(request.read()[:end], size))])

    request = httpx2.Request("POST", "http://localhost", files=parts)
    form = Form(request.headers["content-type"], ["purpose"])
    return asyncio.run(read()), form.filename, form.field("purpose")


def test_a_form_gives_its_file_its_name_and_a_field_that_comes_after():
    parts = [("file", ("é; x.mp4", CONTENT)), ("purpose", (None, "vision"))]
    assert {read_form(parts, size) for size in SIZES} == {(CONTENT, "é; x.mp4", "vision")}


@pytest.mark.parametrize(
    ("names", "end", "complaint"),
    [
        (["file"], -50, "ends too early"),
        (["file", "file"], None, "file: is given twice"),
        (["purpose"], None, "file: is missing"),
        (["file", "expires_after[seconds]"], None, "is not supported"),
    ],
)
def test_a_form_that_is_not_whole_or_asks_for_more_is_refused(names, end, complaint):
    with pytest.raises(Refusal, match=complaint):
        read_form([(name, ("name", CONTENT)) for name in names], end=end)


def chat_request(*messages, **parameters):
    messages = [{"role": role, "content": content, **dict(more)} for role, content, *more in messages]
    return ChatRequest(model="digvideo", messages=messages, **parameters)


def test_a_conversation_keeps_each_turn_and_the_moments_that_were_echoed():
    asked = read_messages(
        chat_request(
            ("system", "You are a helpful assistant."),
            ("developer", "Be brief."),
            ("user", [VIDEO]),
            ("assistant", "Ask away."),
            ("user", "Who?"),
            ("assistant", "A cat.", ("annotations", [{"at_s": 62.5}]), ("found", True), ("tool_calls", None)),
            ("user", "Where?"),
            ("assistant", "Here."),
            ("user", [{"type": "text", "text": "And then?"}, VIDEO]),
        ).messages
    )
    assert (asked.video, asked.question, asked.instructions) == ("0" * 32, "And then?", "Be brief.")
    assert asked.history == [
        Turn(question="Who?", answer="A cat.", at_s=62.5),
        Turn(question="Where?", answer="Here."),
    ]


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        ([("user", "Why?")], "got 0"),
        ([("user", [VIDEO, {"type": "file", "file": {"file_id": "1" * 32}}]), ("user", "Why?")], "got 2"),
        ([("user", [VIDEO])], "end with a question"),
        ([("user", [VIDEO]), ("user", "Why?"), ("assistant", "Because")], "end with a question"),
    ],
)
def test_a_conversation_needs_one_video_and_a_last_question(messages, complaint):
    with pytest.raises(Refusal, match=complaint):
        read_messages(chat_request(*messages).messages)


def test_vllms_ways_of_choosing_frames_become_settings():
    given = {"media_io_kwargs": {"video": {"num_frames": 16}}, "mm_processor_kwargs": {"fps": 0.5}}
    assert chat_request(**given).all_settings() == {"frames": 16, "method": "fps", "fps": 0.5}
    with pytest.raises(Refusal, match="frames: is given in two ways"):
        chat_request(**given, settings={"frames": 4}).all_settings()


def test_a_temperature_becomes_a_setting():
    (request := chat_request(temperature=0.7, top_p=0.8, top_k=-1)).check_the_rest()
    assert request.all_settings() == {"temperature": 0.7, "top_p": 0.8}
    chat_request(temperature=0, top_k=20, seed=1).check_the_rest()
    with pytest.raises(Refusal, match="top_k: is not supported with a temperature"):
        chat_request(temperature=0.7, top_k=20).check_the_rest()


def test_a_stream_sends_nothing_that_a_stop_sequence_takes_back():
    text, stops = "one, two, three", ["two, t", "w"]
    sent = [settled(text[:length], stops) for length in range(len(text) + 1)]
    assert all(map(before_stop(text, stops).startswith, sent))
    assert sent[-1] == "one, "
