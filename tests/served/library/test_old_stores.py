"""Stores that earlier releases wrote."""

import shutil
from pathlib import Path

import pytest

from digvideo import Client, local_server


@pytest.fixture(scope="module")
def steps():
    return []


@pytest.fixture(scope="module")
def old(server, tmp_path_factory, steps):
    """The videos that a server finds in the old stores, by name, and a client of one with models for them."""
    data_dir = tmp_path_factory.mktemp("store")
    for store in (Path(__file__).parents[2] / "stores").iterdir():
        shutil.copytree(store, data_dir, dirs_exist_ok=True)
    with local_server(data_dir=data_dir, store_only=True) as lister, Client(lister.address) as client:
        videos = {video.name: video for video in client.list()}
    shutil.copytree(data_dir / "videos", server.data_dir / "videos", dirs_exist_ok=True)
    with Client(server.address, on_progress=steps.append) as client:
        yield client, videos


def starts_s(video):
    return [scene.start_s for scene in video.scenes]


def test_every_video_is_listed(old):
    assert {name: (video.duration_s, video.width) for name, video in old[1].items()} == {
        "flash.mp4": (7, 128),
        "late.mkv": (6, 128),
        "plain.mp4": (6, 128),
        "two shots.mp4": (4, 96),
    }


@pytest.mark.parametrize(("name", "cut_s"), [("two shots.mp4", 2), ("plain.mp4", 2.8)])
def test_an_index_that_is_still_right_is_not_made_again(old, steps, name, cut_s):
    client, videos = old
    steps.clear()
    assert starts_s(client.add(videos[name], method="paper")) == [0, cut_s]
    assert steps == []
    assert client.ask(videos[name], "Which animal is shown?", ["A horse", "A cat"], frames=2).choice == 1


def test_a_video_whose_times_were_wrong_gets_the_right_ones_on_first_use(old):
    client, videos = old
    late = videos["late.mkv"]
    assert client.select(late, "Summarise the video.").duration_s == 10
    assert [video.duration_s for video in client.list() if video.video_id == late.video_id] == [10]
    assert [starts_s(client.add(late, method=method)) for method in ("dig", "paper")] == [[0, 6.8]] * 2


def test_an_index_with_a_scene_at_a_flash_is_made_again(old):
    client, videos = old
    assert starts_s(client.add(videos["flash.mp4"])) == [0, 3.8]
