"""Clips and playback through the shared server: the command, the SDK, HTTP and a real browser."""

import io
import json
import subprocess
from importlib.resources import files

import httpx2
import pytest

from chromium import chromium
from counted import FPS, frames_of, number_in, write_counted
from digvideo import Client, InvalidRequest
from digvideo.wire.clock import clock, read_clock
from serving import DIGVIDEO, web_for

PLAYER = """async (video) => {
  const { attach } = await import("/playback.js");
  const element = (window.element = document.body.appendChild(document.createElement("video")));
  const request = async (path, init) => {
    const start_s = new URL(path, location).searchParams.get("start_s");
    window.ahead_s = Math.max(window.ahead_s ?? 0, start_s - element.currentTime);
    const response = await fetch(path, init);
    if (!response.ok) throw new Error((await response.json()).error.message);
    return response;
  };
  element.muted = true;
  element.addEventListener("playbackerror", (event) => (window.failure = event.detail));
  window.detach?.();
  window.detach = attach(element, video, request);
  window.row = () => {
    const canvas = new OffscreenCanvas(video.width, video.height).getContext("2d");
    canvas.drawImage(element, 0, 0);
    return [...canvas.getImageData(0, 32, video.width, 1).data.filter((_, at) => at % 4 === 0)];
  };
  element.currentTime = 20;
}"""


@pytest.fixture(scope="module")
def file(server):
    return write_counted(server.media_dir / "counted.avi", 60, "mpeg4", "pcm_s16le", "mono")


@pytest.fixture(scope="module")
def video(client, file):
    yield (video := client.upload(file))
    client.remove(video)


@pytest.fixture(scope="module")
def url(server):
    with web_for(server) as (_, url):
        yield url


def numbers(file):
    return [number for _, number in frames_of(file)]


def test_times_are_read_as_they_are_typed_and_printed():
    typed = "82", "82.5", "1:22", "1:22.1", "1:02:03", "90:00", clock(3723.4)
    assert list(map(read_clock, typed)) == [82, 82.5, 82, 82.1, 3723, 5400, 3723.4]
    assert set(map(read_clock, ["", "-1", "1:60", "1:2:3:4", "1.5:00", "nan", "1e3", "٣"])) == {None}


def test_the_command_and_the_route_give_the_same_span(server, file, video, url, tmp_path):
    command = [DIGVIDEO, "clip", file, "0:10.5", "17", "--output", output := tmp_path / "clip.mp4", "--json"]
    printed = subprocess.check_output([*command, "--server", server.address])
    assert (json.loads(printed), numbers(output)) == ({"output": str(output)}, list(range(314, 510)))
    with httpx2.Client(base_url=f"{url}/api/videos/{video.video_id}", trust_env=False) as http:
        response = http.get("/clip?start_s=10.5&end_s=17")
        assert numbers(io.BytesIO(response.content)) == numbers(output)
        assert response.headers["content-type"] == "video/mp4"
        assert http.get("/clip?start_s=10&end_s=99").status_code == 400


def test_a_clip_that_is_refused_or_stopped_changes_no_file(server, client, file, video, tmp_path):
    (output := tmp_path / "clip.mp4").write_text("an earlier one")
    for span, where, cause in [
        ((5, 4), output, "must end after it starts"),
        ((0, 3601), output, "60 minutes at most"),
        ((50, 61), output, "the video ends at 1:00.0"),
        ((0, 1), tmp_path / "none" / "clip.mp4", "there is no folder"),
        ((0, 1), tmp_path, "is not a file"),
        ((0, 1), file, "is the video itself"),
    ]:
        with pytest.raises(InvalidRequest, match=cause):
            client.clip(video.video_id, *span, where)

    def interrupt(step):
        if step.done > 6:
            raise KeyboardInterrupt

    with Client(server.address, on_progress=interrupt) as stopped, pytest.raises(KeyboardInterrupt):
        stopped.clip(video, 0, 60, output)
    assert [(one.name, one.read_text()) for one in tmp_path.iterdir()] == [("clip.mp4", "an earlier one")]


def test_a_browser_plays_and_seeks_files_that_it_cannot_open(server, client, video, url):
    def shows(number):
        page.wait_for_function("!element.seeking && element.readyState >= 2")
        for _ in range(100):  # a frame is painted a moment after its seek ends
            if (shown := number_in(page.evaluate("row()"))) == number:
                break
            page.wait_for_timeout(50)
        assert shown == number

    def seek(number):
        page.evaluate(f"element.currentTime = {round(float(number / FPS), 6)}")
        shows(number)

    hevc = client.upload(write_counted(server.media_dir / "counted.ts", 21, "libx265", sound=None))
    with chromium() as browser:
        page = browser.new_page()
        page.route("**/player", lambda route: route.fulfill(body="<body>", content_type="text/html"))
        script = files("digvideo") / "apps/web/page/playback.js"
        page.route("**/playback.js", lambda route: route.fulfill(path=script))
        page.goto(f"{url}/player")

        page.evaluate(PLAYER, video.model_dump())
        shows(599)
        page.wait_for_function("element.buffered.end(0) > 30")
        for number in (*range(700, 704), 598, 1500, 20, 5):  # buffered; just before that; far; near the start
            seek(number)
        page.evaluate("element.playbackRate = 16; element.play()")
        page.wait_for_function("element.ended")
        seek(1797)  # at that rate, a busy browser may have dropped the last frame
        assert page.evaluate("element.duration") == pytest.approx(video.duration_s, abs=0.001)
        assert page.evaluate("element.buffered.start(0) > 10 && ahead_s <= 10")
        assert page.evaluate("element.webkitAudioDecodedByteCount > 0 && !window.failure")

        page.evaluate(PLAYER, hevc.model_dump())
        shows(599)
        page.wait_for_function("element.buffered.end(0) > 20.9")
        client.remove(hevc)
        page.evaluate("element.currentTime = 3")
        assert "has no video" in page.wait_for_function("window.failure").json_value()
