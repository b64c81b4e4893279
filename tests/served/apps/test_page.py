"""The page, in a real browser, in front of the shared server."""

import html
import json
import re
from pathlib import Path

import av
import httpx2
import pytest
from playwright.sync_api import expect

from chromium import MARKUP, chromium
from origins import serving_site
from serving import web_for

NAME = '<img src=x onerror="alert(1)"> &amp; #1?.mp4'
# Mostly in a script that the reader cannot use, so that the chapters take no model's time.
SAID = {0: "आज हम रोटी बनाएँगे। " * 8, 2: "Wind the clock before breakfast.", 4: MARKUP, 6: "धन्यवाद और नमस्ते।"}
KEY = "00112233445566778899"
# What was on the page at any time, however briefly.
RECORDER = """
window.shown = new Set();
new MutationObserver(() => {
  for (const bar of document.querySelectorAll("progress")) shown.add(bar.ariaLabel);
  if (document.querySelector(".answer.writing")) shown.add("writing");
}).observe(document, { childList: true, subtree: true });
"""
DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const name in files) dataTransfer.items.add(new File([new Uint8Array(files[name])], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
STORED_TURNS = """() => new Promise((resolve) => {
  indexedDB.open("digvideo").onsuccess = ({ target }) => {
    const counting = target.result.transaction("turns").objectStore("turns").count();
    counting.onsuccess = () => resolve(counting.result);
  };
})"""
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def url(server):
    with web_for(server, "--fetch-from=127.0.0.1") as (_, url):
        yield url


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, url):
    """In every test, no script fails, nothing breaks the policy, and nothing comes from another host."""
    faults = []
    with browser.new_context(base_url=url, permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(120_000)
        context.add_init_script(RECORDER)
        context.on("weberror", lambda failure: faults.append(failure.error))
        context.on(
            "console", lambda said: re.search("Security Policy|Trusted", said.text) and faults.append(said)
        )
        context.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent))
        yield context.new_page()
    assert faults == []


def subtitles(said):
    return "".join(f"0:0:{s} --> 0:0:{s + 1}.9\n{html.escape(text)}\n\n" for s, text in said.items()).encode()


@pytest.fixture(scope="module")
def talk(client, photos, tmp_path_factory):
    photos.write_video(path := tmp_path_factory.mktemp("page") / NAME, [("moon", 5), ("coffee", 3)])
    path.with_suffix(".srt").write_bytes(subtitles(SAID))
    yield (video := client.add(path))
    client.remove(video)


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name, exact=True).first.click()


def drop(page, files):
    page.evaluate(DROP, {name: list(content) for name, content in files.items()})


def shows(page, time_s):
    """The player has decoded the frame at that time."""
    page.wait_for_function(
        """time_s => [...document.querySelectorAll("video")].some((video) =>
            video.readyState >= 2 && !video.seeking && Math.abs(video.currentTime - time_s) < 0.1)""",
        arg=time_s,
    )


def downloaded(page):
    with page.expect_download() as download:
        press(page, "Download", "dialog")
    return download.value


def hold(page, route):
    """A POST to it gets no answer."""
    page.route(route, lambda held: held.request.method == "POST" or held.fallback())


def test_dropped_files_are_added_past_bad_ones_and_a_removed_video_leaves_nothing(page, client, make_video):
    content = make_video(("rocket", 1.7)).read_bytes()
    page.goto("/")
    drop(
        page,
        {"bad.mp4": b"?", f"1{NAME}": content, f"1{NAME[:-4]}.en.srt": subtitles({0: SAID[0]}), "x.vtt": b""},
    )
    card = page.locator(".card", has_text=f"1{NAME}")
    expect(card).to_contain_text("Ready")
    assert {"Uploading", "Finding scenes"} <= set(page.evaluate("[...shown]"))
    expect(card.locator("img")).to_have_js_property("naturalHeight", 311)
    expect(page.locator(".jobs li")).to_have_text(
        [re.compile("bad.mp4.*whole video"), re.compile("x.vtt.*not used")]
    )
    (video,) = [video for video in client.list() if video.name == f"1{NAME}"]
    assert [line.text for line in client.transcript(video).lines] == [SAID[0].strip()]

    card.locator("a").click()
    expect(page.locator(".transcript .span")).to_have_count(1)
    drop(page, {"wrong.srt": b"no subtitles"})
    expect(page.locator(".jobs .failure")).to_contain_text("wrong.srt: it holds no subtitles")
    page.fill("textarea", "What is there at 5:00?")  # past the end, which takes no model to see
    page.keyboard.press("Enter")
    expect(page.locator(".answer.declined")).to_be_visible()
    press(page, "Remove this video")
    press(page, "Cancel", "dialog")
    assert (client.status(video.video_id).name, page.evaluate(STORED_TURNS)) == (video.name, 1)
    press(page, "Remove this video")
    press(page, "Remove", "dialog")
    expect(page).to_have_title("Library · digvideo")
    assert (video.video_id in [one.video_id for one in client.list()], page.evaluate(STORED_TURNS)) == (
        False,
        0,
    )
    page.goto(f"/#/video/{video.video_id}")
    expect(page.locator("main")).to_contain_text("not in the library")


def test_what_a_reload_cuts_off_can_be_taken_up(page, client, make_video):
    path, warnings = make_video(("rocket", 1.9), name="cut.mp4"), []
    page.on("dialog", lambda warning: (warnings.append(warning.type), warning.accept()))
    hold(page, "**/api/videos?*")
    page.goto("/")
    with page.expect_file_chooser() as chooser:
        press(page, "Choose files")
    with page.expect_request("**/api/videos?*"):
        chooser.value.set_files(path)
    page.reload()
    expect(page.locator(".jobs")).to_contain_text("The upload was cut off")
    assert warnings == ["beforeunload"]

    page.unroute_all()
    hold(page, "**/api/add")
    with page.expect_file_chooser() as chooser:
        press(page, "Choose it again")
    chooser.value.set_files(path)
    expect(card := page.locator(".card", has_text="cut.mp4")).to_contain_text("Indexing")
    with page.context.new_page() as other_tab:
        other_tab.goto("/")
        expect(other_tab.locator(".card", has_text="cut.mp4")).to_contain_text("Not indexed")
        other_tab.goto("/#/search?q=rocket")
        expect(other_tab.locator(".note")).to_contain_text("could not be searched in full")
    page.route("**/api/add", lambda route: route.continue_())
    page.reload()
    expect(card).to_contain_text("Ready")
    expect(page.locator(".jobs li")).to_have_count(0)
    client.remove(client.upload(path))


def test_an_address_is_fetched_or_its_failure_is_told(page, client, make_video):
    path = make_video(("rocket", 2.1))
    page.goto("/")
    with serving_site() as site:
        site.files["/far.mp4"] = path.read_bytes()
        for name in ("missing.mp4", "far.mp4"):
            page.get_by_label("A video's address").fill(f"{site.address}/{name}")
            page.keyboard.press("Enter")
        expect(page.locator(".card", has_text="far.mp4")).to_contain_text("Ready")
    assert "Downloading" in page.evaluate("[...shown]")
    expect(page.locator(".jobs li")).to_have_text(re.compile("missing.mp4.*404.*Try again"))
    client.remove(client.upload(path))


def test_a_conversation_streams_cites_and_outlasts_a_reload(page, talk):
    def ask(question):
        with page.expect_request("**/api/ask") as sent:
            page.fill("textarea", question)
            page.keyboard.press("Enter")
        return sent.value.post_data_json

    def cheaply(route):  # each frame that the LMM sees takes seconds
        route.continue_(
            post_data=route.request.post_data_json | {"settings": {"frames": 1, "reward": "clip"}}
        )

    page.route("**/api/ask", cheaply)
    page.goto(f"/#/video/{talk.video_id}")
    expect(page.locator("svg .scene")).to_have_count(len(talk.scenes))
    ask(first := "When do they say to wind the clock?")
    page.locator(".citation", has_text=SAID[2]).click()
    shows(page, 2)

    (turn,) = ask("What colour is the saucer?")["history"]
    assert (turn["question"], turn["answer"], 2 < turn["at_s"] < 6) == (
        first,
        page.inner_text(".answer"),
        True,
    )
    expect(frame := page.locator(".turn + .turn .citation:has(img)").first).to_be_visible()
    expect(page.locator(".answer").last).to_contain_text("red", ignore_case=True)
    assert "writing" in page.evaluate("[...shown]")
    frame.click()
    time_s = page.evaluate("document.querySelector('video').currentTime")
    assert 5 <= time_s < 8
    shows(page, time_s)

    hold(page, "**/api/ask")
    ask(MARKUP)
    page.reload()
    shows(page, time_s)
    expect(page.locator(".question")).to_have_text([first, "What colour is the saucer?", MARKUP])
    expect(page.locator(".reply").last).to_have_text(re.compile("stopped before.*Ask again"))
    bar = page.locator("svg .reward").last
    expect(bar).to_have_css("fill", "rgb(221, 107, 32)")  # by the report's own style sheets
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_transcript_follows_the_player_and_a_moment_can_be_taken_away(page, url, talk):
    page.goto(f"/#/video/{talk.video_id}?t=3")
    expect(page.locator("h1")).to_have_text(NAME)
    expect(page.locator(".transcript .span > span")).to_have_text(list(SAID.values()))
    expect(current := page.locator(".transcript [aria-current]")).to_contain_text(SAID[2])
    page.evaluate("Object.assign(document.querySelector('video'), { muted: true, playbackRate: 4 }).play()")
    expect(current).to_contain_text(SAID[6])
    page.evaluate("document.querySelector('video').pause()")
    page.locator(".chapters .span", has_text="<script>alert(2)</script>").click()
    shows(page, 0)
    box = (timeline := page.locator(".timeline svg")).bounding_box()
    timeline.click(position={"x": box["width"] * 5 / 8, "y": 50})
    shows(page, 5)

    press(page, "Subtitles")
    file = downloaded(page)
    assert (file.suggested_filename[-4:], SAID[2] in Path(file.path()).read_text()) == (".srt", True)
    press(page, "Clip")
    page.get_by_label("To", exact=True).fill("0:02")
    press(page, "Download", "dialog")
    expect(page.locator("dialog .failure")).to_contain_text("must start before it ends")
    page.get_by_label("From").fill("0.5")
    with av.open(downloaded(page).path()) as clip:
        assert len(list(clip.decode(video=0))) == 15

    press(page, "Share")
    press(page, "Copy", "dialog")
    expect(page.locator("dialog")).to_have_count(0)
    link = page.evaluate("navigator.clipboard.readText()")
    with serving_site() as site:  # on another origin, as a mail or chat program is
        site.files["/mail.html"] = f'<!doctype html><a href="{link}">Look</a>'.encode()
        page.goto(f"{site.address}/mail.html")
        page.click("a")
    shows(page, 5)


def test_a_search_lands_on_the_moment_by_keyboard_alone(page, talk):
    def tab_to(locator):
        expect(locator).to_be_visible()
        for _ in range(80):
            page.keyboard.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        pytest.fail("Tab never came to it")

    page.goto("/")
    page.keyboard.type("/When do they say to wind the clock?\n")
    hit = page.locator(".results > .hits .hit", has_text=SAID[2])
    expect(hit).to_contain_text(NAME)
    tab_to(page.get_by_role("button", name="Answer"))
    page.keyboard.press("Enter")
    expect(page.locator(".answerer .hit").first).to_contain_text(SAID[2])
    answer = page.inner_text(".answer")
    page.reload()
    expect(page.locator(".answer")).to_have_text(answer)
    tab_to(hit)
    page.keyboard.press("Enter")
    tab_to(page.locator(".transcript [aria-current]"))
    start_s = float(page.url.partition("t=")[2] or 0)
    assert start_s <= 2
    shows(page, start_s)
    page.keyboard.press("End")
    page.keyboard.press("Enter")
    shows(page, 6)


def test_it_asks_for_the_key_and_only_its_own_files_do_without(page, server, talk, monkeypatch):
    monkeypatch.setenv("DIGVIDEO_API_KEY", KEY)
    with web_for(server) as (_, url), httpx2.Client(base_url=url, trust_env=False) as http:
        page.goto(f"{url}/#/video/{talk.video_id}?t=6")
        page.get_by_label("Key", exact=True).fill("wrong")
        page.keyboard.press("Enter")
        expect(page.locator("dialog .failure")).to_contain_text("not this server's key")
        page.get_by_label("Key", exact=True).fill(KEY)
        page.keyboard.press("Enter")
        shows(page, 6)
        page.reload()
        shows(page, 6)
        press(page, "Forget the key")
        expect(page.locator("dialog")).to_contain_text("needs its key")

        policy = http.get("/").headers["content-security-policy"]
        assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
        assert {http.get(path).status_code for path in ("/page/", "/page/..%2Fapp.py", "/api/videos")} == {
            401
        }
        link = {
            "sec-fetch-site": "cross-site",
            "sec-fetch-dest": "document",
            "authorization": f"Bearer {KEY}",
        }
        assert [http.get(path, headers=link).status_code for path in ("/", "/api/videos")] == [200, 403]
        assert http.get("/", headers=link | {"sec-fetch-dest": "iframe"}).status_code == 403


def test_a_timeline_of_nonsense_is_refused(url):
    for duration_s in (0, "NaN"):
        body = {"duration_s": duration_s, "scenes": [], "unreadable": []}
        assert httpx2.post(f"{url}/api/timeline", json=body, trust_env=False).status_code == 400


def test_an_empty_library_and_a_silent_server_say_what_to_do_in_the_dark(page):
    page.emulate_media(color_scheme="dark")
    page.route("**/api/videos", lambda route: route.fulfill(json={"videos": []}))
    page.route("**/api/videos", lambda route: route.abort(), times=1)
    page.goto("/")
    expect(page.locator(".failure")).to_contain_text("The server does not answer")
    press(page, "Try again")
    expect(page.locator(".empty")).to_contain_text("Add one above")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 23, 27)")


def test_only_what_is_in_sight_of_a_large_library_or_a_long_transcript_takes_work(page, talk):
    videos = [talk.model_dump() | {"video_id": f"{n:032}", "name": f"{n}.mp4"} for n in range(1000)]
    lines = [{"start_s": n / 1500, "end_s": (n + 1) / 1500, "text": f"Line {n}"} for n in range(12_000)]
    fetched = []
    page.route("**/api/videos", lambda route: route.fulfill(json={"videos": videos}))
    page.route("**/frame?*", lambda route: (fetched.append(route.request.url), route.abort()))
    page.route(
        "**/transcript",
        lambda route: route.fulfill(body=f"data: {json.dumps({'result': {'lines': lines}})}\n\n"),
    )
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto("/")
    page.fill(".heading input", "999")
    expect(page.locator(".card:not([hidden])")).to_have_text(re.compile("999.mp4"))
    expect(page.locator(".card:not([hidden]) .missing")).to_be_visible()
    assert (len(fetched) < 20, page.evaluate("document.documentElement.scrollWidth")) == (True, 360)

    page.set_viewport_size({"width": 1400, "height": 800})
    page.goto(f"/#/video/{talk.video_id}?t=7")
    # Playwright's own selectors take many seconds over so many elements.
    current = page.wait_for_function("() => document.querySelector('.transcript [aria-current]')")
    page.wait_for_function("row => row.checkVisibility({ contentVisibilityAuto: true })", arg=current)
    assert (current.text_content(), 0 < current.bounding_box()["y"] < 800) == ("0:07Line 10500", True)
    laid_out = """[...document.querySelectorAll(".span")]
        .filter((row) => row.checkVisibility({ contentVisibilityAuto: true })).length"""
    assert page.evaluate(laid_out) < 500
