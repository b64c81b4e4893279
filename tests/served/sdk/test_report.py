"""The report, in a real browser."""

import json
import pickle
import subprocess

import pytest

from chromium import MARKUP, chromium
from digvideo import Client
from serving import DIGVIDEO, SAUCER


@pytest.fixture
def page():
    with chromium() as browser:
        yield browser.new_page()


def test_a_report_is_one_page_with_the_answer_the_timeline_and_the_frames(server, demo, page, tmp_path):
    file, loaded = tmp_path / "new" / "report.html", []
    arguments = (
        "--option",
        MARKUP,
        "--option",
        "Red",
        "--frames=3",
        "--json",
        "--shortlist=2",
        "--report",
        file,
    )
    printed = subprocess.check_output(
        [DIGVIDEO, "ask", demo.video_id, SAUCER + MARKUP, *arguments, "--server", server.address]
    )
    page.on("request", lambda request: loaded.append(request.url))
    page.goto(file.as_uri())
    assert [url for url in loaded if not url.startswith("data:")] == [file.as_uri()]
    assert page.inner_text("h1") == SAUCER + MARKUP
    assert page.locator(".options li").all_inner_texts() == [MARKUP, "Red"]
    assert page.inner_text("#answer") == json.loads(printed)["answer"]
    assert (
        page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 400)")
        == [True] * 3
    )
    counts = [page.locator(f"svg .{kind}").count() for kind in ("scene", "reward", "frame")]
    assert counts == [len(demo.scenes), 2, 3]
    timeline = page.locator("svg").bounding_box()
    best = max(
        (bar.bounding_box() for bar in page.locator("svg .reward").all()), key=lambda box: box["height"]
    )
    assert (best["x"] - timeline["x"]) / timeline["width"] == pytest.approx(80 / 120, abs=0.01)
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_result_shows_the_same_in_a_notebook_and_keeps_no_key(server, demo, page):
    with Client(server.address, api_key="a-secret-of-some-length") as client:
        result = client.ask(demo, "Summarise the video.", frames=2, max_tokens=2)
    page.set_content(result.model_copy(update={"answer": MARKUP})._repr_html_())
    frame = page.frame_locator("iframe")
    assert frame.locator("#answer").inner_text() == MARKUP
    assert frame.locator("time").all_inner_texts() == ["0:30.0", "1:30.0"]
    assert frame.locator("img").count() == 2
    stored = pickle.dumps(result)
    assert (b"secret" in stored, pickle.loads(stored)) == (False, result)
    assert "No pictures" in pickle.loads(stored)._repr_html_()
