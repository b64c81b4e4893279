"""A library: adding a folder, searching it, and removing from it. The server also has other tests' videos."""

import json
import shutil
import subprocess

import pytest

from digvideo import InvalidRequest, Line, Transcript, VideoNotFound
from serving import DIGVIDEO

CUES = {
    "ponies": ["Welcome to the stables.", "Our oldest pony is called Zanzibar."],
    "2026/Night sky": ["Good evening.", "The observatory opens on Thursdays."],
}


@pytest.fixture(scope="module")
def run(server):
    def run(*arguments):
        return subprocess.run(
            [DIGVIDEO, *arguments, "--server", server.address], capture_output=True, text=True
        )

    return run


@pytest.fixture(scope="module")
def added(run, photos, tmp_path_factory):
    ((folder := tmp_path_factory.mktemp("library")) / "2026").mkdir()
    photos.write_video(folder / "ponies.mp4", [("coins", 1.3), ("brick", 1.4)])
    photos.write_video(folder / "2026/Night sky.MP4", [("moon", 2.3)])
    for name, (first, second) in CUES.items():
        cues = f"1\n00:00:00,000 --> 00:00:01,000\n{first}\n\n2\n00:00:01,000 --> 00:00:02,000\n{second}\n"
        (folder / f"{name}.srt").write_text(cues)
    for name in "broken.mov", "._ponies.mp4", "notes.txt":
        (folder / name).write_text("no video")
    return run("add", folder, "--json")


@pytest.fixture(scope="module")
def ids(added):
    return {row["name"]: row["video_id"] for row in json.loads(added.stdout) if "name" in row}


def test_a_folder_is_added_past_a_bad_file(added):
    broken, *rows = json.loads(added.stdout)
    assert (broken["source"].endswith("broken.mov"), "broken.mov" in broken["error"]) == (True, True)
    assert [(row["name"], row["indexed"]) for row in rows] == [
        (name, ["pictures", "speech", "text"]) for name in ("ponies.mp4", "Night sky.MP4")
    ]
    assert (added.returncode, "3 of 3" in added.stderr, ".txt" in added.stderr) == (1, True, True)
    assert added.stderr.endswith("1 of 3 videos could not be added\n")


def test_what_is_said_is_found_by_its_words_or_its_meaning_with_no_lmm(client, ids, metric):
    calls = metric("nv_inference_request_success", model="lmm")
    for query, name in {"Zanzibar": "ponies.mp4", "Quand ouvre l'observatoire ?": "Night sky.MP4"}.items():
        best = client.search(query).hits[0]
        assert (best.video_id, best.name, best.kind, best.end_s) == (ids[name], name, "speech", 2)
    assert metric("nv_inference_request_success", model="lmm") == calls


def test_what_is_seen_is_found_once_and_only_in_the_videos_named(client, demo, ids):
    best, *others = client.search("a cup of coffee", [demo, ids["ponies.mp4"]]).hits
    assert (best.video_id, best.kind, 80 <= best.start_s == best.end_s < 84) == (demo.video_id, "frame", True)
    assert all(other.score < best.score / 2 for other in others)
    assert client.search("a cup of coffee", ids["ponies.mp4"], use="pictures").hits == []


def test_the_cli_answers_from_the_library_or_says_that_none_holds_it(run, client, ids):
    found = json.loads(
        run("search", "What is the oldest pony called?", "--answer", "--limit=1", "--json").stdout
    )
    assert ("Zanzibar" in found["answer"], found["found"], len(found["hits"])) == (True, True, 1)
    assert {one["video_id"] for one in found["citations"]} == {ids["ponies.mp4"]}
    absent = client.search("What did the plumber charge?", list(ids.values()), answer=True)
    assert (absent.found, absent.answer, absent.citations) == (False, "No video holds the answer.", [])


def test_results_count_the_videos_that_are_not_indexed(client, run, make_video):
    before = client.search("gravel", use="speech").unindexed
    video = client.upload(make_video(("gravel", 0.7)))
    assert f"{before + 1} video" in run("search", "gravel", "--use=speech").stderr
    client.transcript(video)  # any call that makes the track will do
    assert (client.search("gravel", use="speech").unindexed, client.status(video.video_id).indexed) == (
        before,
        ["speech"],
    )


def test_a_lost_index_is_made_again_and_a_removed_video_leaves_it(client, server, make_video):
    def traces():
        found = [hit.text for hit in client.search("quokka", use="speech").hits]
        files = b"".join(file.read_bytes() for file in (server.data_dir / "search").iterdir())
        return said.text in found, b"quokka" in files

    said = Line(start_s=0, end_s=0.5, text="A quokka hops by.")
    video = client.add(
        make_video(("grass", 0.9)), use="speech", subtitles=Transcript(language="en", lines=[said])
    )
    shutil.rmtree(server.data_dir / "search")
    assert traces() == (True, True)
    client.remove(video)
    assert traces() == (False, False)


def test_a_bad_search_is_refused(client):
    for bad in ({"query": " "}, {"query": "cat", "limit": 0}, {"query": "cat", "videos": []}):
        with pytest.raises(InvalidRequest):
            client.search(**bad)
    with pytest.raises(VideoNotFound):
        client.search("cat", "0" * 32)
    assert client.search('" OR * NEAR( \0 text:', use="text", limit=1).answer is None
