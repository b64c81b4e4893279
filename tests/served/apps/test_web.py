"""The HTTP API, through the unchanged `openai` package and plain HTTP, in front of the shared server."""

import base64
import json
import re
import socket
from pathlib import Path

import httpx2
import openai
import pytest
from openai.types.chat import ChatCompletion

from digvideo import Client, Result
from origins import SECRET, serving_site
from serving import wait_until, web_for

SAUCER = "What colour is the saucer at 1:22?"
QUICK = {"frames": 1, "use": "pictures"}
SLOW = {"method": "uniform", "frames": 60}  # many seconds of work


def openai_at(url):
    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{url}/v1", api_key="EMPTY", max_retries=0, http_client=direct)


@pytest.fixture(scope="module")
def url(server):
    with web_for(server, "--fetch-from=127.0.0.1") as (_, url):
        yield url


@pytest.fixture(scope="module")
def ai(url):
    with openai_at(url) as ai:
        yield ai


@pytest.fixture(scope="module")
def http(url):
    with httpx2.Client(base_url=url, trust_env=False, timeout=120) as http:
        yield http


@pytest.fixture(scope="module")
def answer(client, demo):
    """What the SDK gets for the question that most of these tests ask."""
    return client.ask(demo, SAUCER, **QUICK)


def user(video, text=SAUCER):
    part = video if isinstance(video, dict) else {"type": "video_url", "video_url": {"url": video}}
    return {"role": "user", "content": [{"type": "text", "text": text}, part]}


def chat(ai, *messages, settings=QUICK, extra_body=None, **parameters):
    extra_body = {"settings": settings} | (extra_body or {})
    return ai.chat.completions.create(
        **{"model": "digvideo"} | parameters, messages=messages, extra_body=extra_body
    )


def data_url(path):
    return f"data:video/mp4;base64,{base64.b64encode(path.read_bytes()).decode()}"


def events(response):
    return [json.loads(line[6:]) for line in response.text.splitlines() if line.startswith("data: ")]


def test_a_completion_is_the_sdks_result_in_openais_shape(ai, http, demo, answer):
    system = {"role": "system", "content": "You are a helpful assistant."}
    completion = chat(ai, system, user(demo.video_id), temperature=0, top_p=0.9, max_tokens=81920)
    ChatCompletion.model_validate(completion.model_dump())  # the package itself checks nothing
    (choice,), usage = completion.choices, completion.usage
    message = choice.message
    assert (message.content, choice.finish_reason) == (answer.answer, "stop")
    assert (message.found, message.frames_s, message.request_id) == (
        True,
        answer.frames_s,
        completion._request_id,
    )
    assert [one.evidence for one in message.annotations] == [one.model_dump() for one in answer.citations]
    assert (
        usage.total_tokens - usage.prompt_tokens == usage.completion_tokens == answer.usage.generated_tokens
    )
    assert http.get(message.annotations[0].url_citation.url).content.startswith(b"\xff\xd8")


def test_a_stream_adds_up_to_the_same_message(ai, demo, answer):
    arguments = {"messages": [user(demo.video_id)], "extra_body": {"settings": QUICK}}
    with ai.chat.completions.stream(
        model="digvideo", stream_options={"include_usage": True}, **arguments
    ) as stream:
        completion = stream.get_final_completion()
    message = completion.choices[0].message
    assert (message.role, message.content, message.frames_s) == ("assistant", answer.answer, answer.frames_s)
    assert len(message.annotations) == len(answer.citations)
    assert completion.usage.prompt_tokens == answer.usage.prompt_tokens


def test_the_length_stop_sequences_and_choices_are_honoured(ai, demo, answer):
    assert chat(ai, user(demo.video_id), max_completion_tokens=2).choices[0].finish_reason == "length"
    chunks = chat(ai, user(demo.video_id), stop=[stop := answer.answer[2:4], "never said"], stream=True)
    assert "".join(one.choices[0].delta.content or "" for one in chunks) == answer.answer.split(stop)[0]
    chosen = chat(ai, user(demo.video_id), extra_body={"structured_outputs": {"choice": ["Blue", "Red"]}})
    assert (chosen.choices[0].message.content, chosen.choices[0].message.choice) == ("Red", 1)


def test_a_program_for_vllm_sends_an_address_or_base64_and_neither_is_fetched_or_stored_again(
    ai, demo, demo_file, metric
):
    def ask(video, *earlier):
        part = {"type": "video_url", "video_url": {"url": video}, "uuid": "cached"}
        messages = [user(part), *earlier, {"role": "user", "content": SAUCER}] if earlier else [user(part)]
        model, sampling = ai.models.list().data[0].id, {"fps": 2, "do_sample_frames": True}
        completion = chat(
            ai, *messages, model=model, max_completion_tokens=1, extra_body={"mm_processor_kwargs": sampling}
        )
        assert completion.choices[0].message.video_id == demo.video_id
        return completion.choices[0].message

    writes = metric("digvideo_requests_total", call="write")
    with serving_site() as site:
        site.files["/signed/demo.mp4"] = demo_file.read_bytes()
        first = ask(address := f"{site.address}/signed/demo.mp4?signature={SECRET}")
        assert SECRET not in ask(address, first).model_dump_json()
    assert site.bodies == 1
    ask(data_url(demo_file), first)
    assert metric("digvideo_requests_total", call="write") == writes


def test_a_later_question_goes_on_from_the_earlier_answer(ai, demo):
    first = chat(ai, user(demo.video_id)).choices[0].message
    follow_up = {"role": "user", "content": "And what is shown after that?"}
    later = chat(ai, user(demo.video_id), first, follow_up, max_tokens=1).choices[0].message
    assert 84 <= later.frames_s[0] < 110  # the coffee is shown until 1:24


def test_a_new_video_comes_as_a_file_or_inside_a_file_part(ai, client, make_video):
    def video_of(file):
        settings = {"method": "uniform", "frames": 1}
        completion = chat(ai, user({"type": "file", "file": file}), settings=settings, max_tokens=1)
        return client.status(completion.choices[0].message.video_id)

    path = make_video(("moon", 1.7))
    inline = video_of({"file_data": data_url(path), "filename": "mönd.mp4"})
    assert (inline.name, inline.size_bytes) == ("mönd.mp4", path.stat().st_size)
    assert ai.files.delete(inline.video_id).deleted

    file = ai.files.create(file=("../月.mp4", path.read_bytes()), purpose="user_data")
    assert (file.id, file.filename, file.bytes) == (inline.video_id, "../月.mp4", inline.size_bytes)
    assert video_of({"file_id": file.id}).name == ai.files.retrieve(file.id).filename
    assert [one.id for one in ai.files.list(limit=1)] == [video.video_id for video in client.list()]
    ai.files.delete(file.id)
    with pytest.raises(openai.NotFoundError, match="has no video"):
        ai.files.retrieve(file.id)


@pytest.mark.parametrize(
    ("given", "status", "param"),
    [
        ({"temperature": 0.7, "seed": 1}, 400, "seed"),
        ({"n": 2}, 400, "n"),
        ({"tools": [{"type": "function", "function": {"name": "f"}}]}, 400, "tools"),
        ({"response_format": {"type": "json_object"}}, 400, "response_format"),
        ({"extra_body": {"use_beam_search": True}}, 400, "use_beam_search"),
        ({"extra_body": {"mm_processor_kwargs": {"max_pixels": 9}}}, 400, "mm_processor_kwargs.max_pixels"),
        ({"settings": {"frames": 0}}, 400, "settings.frames"),
        ({"settings": {"frames": 1000}, "stream": True}, 400, None),  # which only the server can refuse
        ({"model": "gpt-4o"}, 404, "model"),
        ({"settings": SLOW, "extra_body": {"timeout_s": 0.01}}, 504, None),
    ],
    ids=str,
)
def test_what_cannot_be_honoured_is_refused_with_its_status(ai, demo, given, status, param):
    with pytest.raises(openai.APIStatusError) as raised:
        chat(ai, user(demo.video_id), **given)
    assert (raised.value.status_code, raised.value.param) == (status, param)
    assert set(raised.value.body) == {"message", "type", "param", "code"}


def test_a_caller_can_name_no_path(ai, http, server, demo_file):
    (allowed := server.media_dir / "by-path.mp4").write_bytes(demo_file.read_bytes())
    for name in (str(allowed), f"file://{allowed}", "/no/such/file"):
        for part in (name, {"type": "file", "file": {"file_id": name}}):
            with pytest.raises(
                openai.BadRequestError, match=r"paths are not taken|not a well-formed address"
            ):
                chat(ai, user(part))
        assert http.post("/api/add", json={"video": name}).status_code == 400
    assert http.post("/api/add", json={"video": "0" * 32, "subtitles": str(allowed)}).status_code == 400
    assert http.get("/api/videos/demo.mp4/transcript").status_code == 400
    allowed.unlink()


def test_other_failures_have_the_same_shape(http):
    failures = {
        404: http.get("/v1/embeddings"),
        405: http.put("/v1/files"),
        400: http.post("/api/ask", content=b"{", headers={"content-type": "application/json"}),
        413: http.post("/api/ask", json={"question": "?" * (33 << 20)}),
        403: http.get("/v1/models", headers={"origin": "https://other.example"}),
    }
    assert "valid JSON" in failures[400].text
    for status, response in failures.items():
        assert (response.status_code, set(response.json()["error"])) == (
            status,
            {"message", "type", "param", "code"},
        )


def test_a_failure_after_a_stream_has_begun_is_its_last_event(http, client, make_video):
    video = client.upload(make_video(("coins", 6.3)))
    asked = {"video": video.video_id, "question": "Describe it.", "settings": SLOW}
    with http.stream("POST", "/api/ask", json=asked, headers={"accept": "text/event-stream"}) as response:
        client.remove(video)
        response.read()
    assert (response.status_code, events(response)[-1]["error"]["code"]) == (200, "video_not_found")


@pytest.mark.parametrize("stream", [False, True])
def test_a_caller_who_hangs_up_stops_its_work(url, demo, metric, stream):
    def running():
        return metric("digvideo_queue_depth", queue="questions")

    cancelled = metric("digvideo_requests_total", call="dig", outcome="Cancelled")
    body = json.dumps(
        {"model": "digvideo", "messages": [user(demo.video_id)], "settings": SLOW, "stream": stream}
    )
    with socket.create_connection(("127.0.0.1", httpx2.URL(url).port)) as caller:
        head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
        caller.sendall(f"{head}\r\n\r\n{body}".encode())
        wait_until(running)
    wait_until(lambda: not running())
    wait_until(
        lambda: metric("digvideo_requests_total", call="dig", outcome="Cancelled") == cancelled + 1,
        limit_s=10,
    )


def test_sigterm_lets_a_running_request_finish_and_turns_new_ones_away(server, demo_file, demo, free_port):
    def slowly():
        yield content[:100]
        wait_until(lambda: "digvideo_http_running 1" in http.get(f"{probes}/metrics").text)
        process.terminate()
        wait_until(lambda: http.get(f"{probes}/v2/health/ready").status_code == 503)
        assert http.get(f"{probes}/v2/health/live").is_success
        assert "shutting down" in http.get(f"{url}/api/videos").json()["error"]["message"]
        yield content[100:]

    content, probes = demo_file.read_bytes(), f"http://127.0.0.1:{(port := free_port())}"
    with web_for(server, f"--metrics-port={port}") as (process, url), httpx2.Client(trust_env=False) as http:
        assert http.post(f"{probes}/drain").status_code == 404
        stored = http.post(f"{url}/api/videos", params={"name": demo.name}, content=slowly())
        assert stored.json()["video_id"] == demo.video_id
        process.wait()


def test_the_rest_routes_give_what_the_sdk_does(http, client, demo, answer):
    asked, video = (
        {"video": demo.video_id, "question": SAUCER, "settings": QUICK},
        f"/api/videos/{demo.video_id}",
    )
    steps = events(http.post("/api/ask", json=asked, headers={"accept": "text/event-stream"}))
    result = Result(**steps[-1]["result"])
    assert (
        "".join(step["token"]["text"] for step in steps if "token" in step) == result.answer == answer.answer
    )
    assert [step["progress"]["stage"] for step in steps if "progress" in step].count("answer") == 1
    assert http.post("/api/select", json=asked).json()["frames_s"] == answer.frames_s
    assert http.post("/api/classify", json={"question": SAUCER}).json() == {"query_type": answer.query_type}
    assert http.post("/api/report", json=steps[-1]["result"]).text == client.report(result)
    found = http.post("/api/search", json={"query": "a cat", "videos": [demo.video_id], "limit": 1})
    assert found.json() == client.search("a cat", demo, limit=1).model_dump()

    (frame,) = client.frames(demo, [82], max_pixels=5000)
    assert http.get(f"{video}/frame", params={"time_s": 82, "max_pixels": 5000}).content == frame.jpeg
    several = http.post("/api/frames", json={"video": demo.video_id, "times_s": [82], "max_pixels": 5000})
    assert base64.urlsafe_b64decode(several.json()["frames"][0]["jpeg"]) == frame.jpeg
    assert http.get(video).json() in http.get("/api/videos").json()["videos"]
    assert http.get("/api/capacity").json() == client.capacity().model_dump()


def test_a_video_is_uploaded_given_subtitles_read_and_removed(http, make_video):
    stored = http.post("/api/videos", content=make_video(("moon", 2.3)).read_bytes()).json()
    video, said = f"/api/videos/{stored['video_id']}", {"start_s": 0.0, "end_s": 1.0, "text": "A <b> moon"}
    added = {"video": stored["video_id"], "use": "pictures", "subtitles": {"language": "en", "lines": [said]}}
    *progress, last = events(http.post("/api/add", json=added, headers={"accept": "text/event-stream"}))
    assert (progress[0]["progress"]["stage"], len(last["result"]["scenes"])) == ("scenes", 1)
    assert http.get(f"{video}/transcript").json()["lines"] == [said]
    assert "A &lt;b&gt; moon" in http.get(f"{video}/transcript", params={"format": "vtt"}).text
    assert [http.delete(video).status_code for _ in range(2)] == [204, 404]


def test_the_description_is_whole_and_has_a_route_for_each_of_the_sdks_methods(http):
    description = (response := http.get("/openapi.json")).json()
    assert set(re.findall(r'"#/components/schemas/(.*?)"', response.text)) <= set(
        description["components"]["schemas"]
    )
    routes = {one["operationId"] for path in description["paths"].values() for one in path.values()}
    methods = {name for name in vars(Client) if not name.startswith("_")}
    assert methods - routes == {"close", "is_ready", "list", "stream"}


def test_the_manuals_example(url, demo, demo_file, monkeypatch, capsys):
    page = (Path(__file__).parents[3] / "docs" / "http.md").read_text()
    monkeypatch.chdir(demo_file.parent)
    monkeypatch.setenv("no_proxy", "*")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1].replace("http://localhost:8080", url), {})
    assert re.search(r"red.*Frame at 1:2", capsys.readouterr().out, re.DOTALL | re.IGNORECASE)
