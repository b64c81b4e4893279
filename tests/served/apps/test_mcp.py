"""`digvideo mcp` on stdio, called by the official client."""

import base64
import io
import os
import shutil
import socket
from contextlib import contextmanager
from functools import partial

import mcp
import pytest
from anyio.from_thread import start_blocking_portal
from PIL import Image

from digvideo import Client
from origins import serving_site
from serving import DIGVIDEO, wait_until

CUES = "1\n00:00:00,000 --> 00:00:00,900\nFirst words\n\n2\n00:00:01,000 --> 00:00:01,900\nLast words\n"


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def start(self, tool, on_progress=None, **arguments):
        call = partial(self.client.call_tool, tool, arguments, progress_callback=on_progress)
        return self.portal.start_task_soon(call)

    def content(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert not result.is_error, result.content
        return result.structured_content or result.content

    def error(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert result.is_error
        return result.content[0].text


@contextmanager
def connected(*arguments, **variables):
    arguments = ["mcp", *map(str, arguments)]
    command = mcp.StdioServerParameters(command=str(DIGVIDEO), args=arguments, env=os.environ | variables)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(mcp.Client(command)) as client:
        yield Agent(portal, client)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, photos):
    """`open` is given to the agent. The rest is not, though it starts with the same letters."""
    folder = tmp_path_factory.mktemp("agent") / "open"
    for each in (folder, private := folder.with_name("open-not")):
        each.mkdir()
        (each / "talk.srt").write_text(CUES)
    photos.write_video(folder / "talk.mp4", [("coffee", 2.1)])
    photos.write_video(private / "talk.mp4", [("moon", 0.4)])
    return folder


@pytest.fixture(scope="module")
def agent(server, folder):
    with connected(folder, "--server", server.address, "--fetch-from", "127.0.0.1") as agent:
        yield agent


def test_an_agent_adds_a_video_with_progress_and_reads_its_spans(agent):
    async def note(progress, _, message):
        steps.append((progress, message))

    steps = []
    video = agent.content("add", video="talk.mp4", on_progress=note)
    assert (video["name"], video["duration_s"]) == ("talk.mp4", 2.1)
    assert [progress for progress, _ in steps] == list(range(1, len(steps) + 1))
    assert any(message.endswith("%") for _, message in steps)
    assert video["video_id"] in [one["video_id"] for one in agent.content("list")["videos"]]

    said = agent.content("transcript", video=video["video_id"], start_s=0.95)
    assert [line["text"] for line in said["lines"]] == ["Last words"]
    (hit,) = agent.content("search", query="last words", videos=["talk.mp4"], use=["speech"])["hits"]
    assert (hit["name"], hit["text"]) == ("talk.mp4", "First words Last words")
    (chapter,) = agent.content("chapters", video="talk.mp4", end_s=1)["chapters"]
    assert (chapter["start_s"], chapter["end_s"]) == (0, 2.1)
    assert "after start_s" in agent.error("chapters", video="talk.mp4", start_s=2, end_s=1)


def test_frames_come_as_pictures_with_their_times(agent, client, demo):
    content = agent.content("frames", video=demo.video_id, times_s=[62.5, 82], max_pixels=20_000)
    assert [part.text for part in content[::2]] == ["At 62.500 s:", "At 82.000 s:"]
    jpegs = [base64.b64decode(part.data) for part in content[1::2]]
    assert jpegs == [frame.jpeg for frame in client.frames(demo, [62.5, 82], max_pixels=20_000)]
    assert Image.open(io.BytesIO(jpegs[0])).get_format_mimetype() == content[1].mime_type


def test_an_answer_has_its_evidence_and_a_turn_that_history_takes(agent, demo):
    asked = {"video": demo.video_id, "options": ["Blue", "Red"], "frames": 1, "use": ["pictures"]}
    answer = agent.content("ask", question="What colour is the saucer at 1:22?", **asked)
    assert (answer["answer"], answer["choice"], answer["found"]) == ("Red", 1, True)
    assert answer["turn"]["at_s"] == answer["citations"][0]["start_s"] == pytest.approx(82, abs=3)
    assert "history" in agent.error("ask", question="Why?", history=[answer["turn"]] * 1001, **asked)


def test_nothing_outside_the_folder_is_read_or_told_from_what_is_missing(agent, folder):
    private = folder.with_name("open-not")
    (folder / "link.mp4").symlink_to(private / "talk.mp4")
    (folder / "door").symlink_to(private)
    paths = private / "talk.mp4", private / "missing.mp4", "../open-not/talk.mp4", "link.mp4", "door/talk.mp4"
    (refusal,) = {agent.error("add", video=str(path)) for path in paths}
    assert f"paths are not taken outside {folder}" in refusal
    assert "not taken outside" in agent.error("add", video="talk.mp4", subtitles="door/talk.srt")
    assert "neither a file" in agent.error("add", video="missing.mp4")

    shutil.copy(private / "talk.mp4", folder / "silent.mp4")
    (folder / "silent.srt").symlink_to(private / "talk.srt")
    assert agent.content("transcript", video="silent.mp4")["lines"] == []


def test_addresses_are_guarded_and_a_cancelled_call_stops_its_download(agent):
    with serving_site() as site:
        site.files["/stuck"] = lambda request: hung_up.append(request.rfile.read())
        hung_up, call = [], agent.start("add", video=f"{site.address}/stuck")
        wait_until(lambda: site.requests)
        call.cancel()
        wait_until(lambda: hung_up, limit_s=30)
    with socket.create_server(("127.0.0.2", 0)) as listener:
        address = f"http://127.0.0.2:{listener.getsockname()[1]}/a.mp4"
        assert "no public address" in agent.error("add", video=address)
        assert agent.error("ask", video=f"{address}?token=secret") == "question: Field required"


def test_it_is_ready_before_any_server_is_and_tries_again_after_one_failed_to_start(tmp_path):
    with Client("127.0.0.1:8001") as client:
        if client.is_ready():
            pytest.skip("a server is running on the default port")
    python = tmp_path / "python"
    with connected(DIGVIDEO_SERVER="", DIGVIDEO_SERVER_PYTHON=str(python)) as agent:
        tools = agent.portal.call(agent.client.list_tools).tools
        assert {tool.name for tool in tools} == {
            "add",
            "list",
            "search",
            "ask",
            "frames",
            "transcript",
            "chapters",
        }
        assert "names no program" in agent.error("list")
        python.symlink_to(shutil.which("false"))
        assert "launcher failed" in agent.error("list")
