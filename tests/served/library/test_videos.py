import hashlib
import io
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from PIL import Image

from digvideo import Client, InvalidRequest, ServerUnavailable, UnreadableVideo, VideoNotFound, local_server
from formats import FORMAT_FILES, FORMATS

HARD_FILES = FORMATS.with_name("hard-files")
HARD_CASES = json.loads((HARD_FILES / "cases.json").read_text()) if HARD_FILES.exists() else []
# The others are question files, and videos in which a question's answer is hard to find.
HARD_VIDEOS = [c for c in HARD_CASES if isinstance(c["right"], dict) and "question" not in c["right"]]


def folder(server, video):
    return server.data_dir / "videos" / video.video_id


def test_a_video_goes_up_in_chunks_and_is_named_by_its_content(server, demo, demo_file):
    content = demo_file.read_bytes()
    assert len(content) > 4 << 20
    assert demo.video_id == hashlib.sha256(content).hexdigest()[:32]
    assert (folder(server, demo) / "media").read_bytes() == content
    assert (demo.duration_s, demo.width, demo.height) == (120, 640, 480)


def test_every_cut_is_found_and_the_scenes_tile_the_video(photos, demo):
    cuts_s = np.cumsum([0] + [length_s for _, length_s in photos.DEMO])
    np.testing.assert_allclose([scene.start_s for scene in demo.scenes], cuts_s[:-1], atol=0.25)
    assert [scene.end_s for scene in demo.scenes] == [scene.start_s for scene in demo.scenes[1:]] + [120]


def test_dig_and_the_paper_each_have_an_index_from_their_own_encoder(client, server, make_video):
    video = client.add(make_video(("astronaut", 1)), use="pictures")
    assert len(video.scenes) == len(client.add(video, method="paper").scenes) == 1
    recipes = [
        json.loads(f.read_text())["recipe"] for f in folder(server, video).glob("indexes/*/recipe.json")
    ]
    assert {(r["encoder"]["repo"], r["encoder"]["precision"], r["coarse_stride"]) for r in recipes} == {
        ("facebook/dinov2-small", "int8", 8),
        ("facebook/dinov2-base", "fp32", 1),
    }


def test_a_video_is_uploaded_and_indexed_once_even_when_asked_for_twice_at_once(server, make_video, tmp_path):
    path, steps = make_video(("coins", 5), ("camera", 5)), []
    with Client(server.address, on_progress=steps.append) as client, ThreadPoolExecutor() as threads:
        video = client.upload(path)
        selection = threads.submit(client.select, video, "What is on the tripod?")
        added = list(threads.map(client.add, [video, video, shutil.copy(path, tmp_path / "copy")]))
        assert len(selection.result().scenes) == 2
    assert added[0] == added[1] == added[2]
    finished = [step.stage for step in steps if step.done == step.total]
    assert [finished.count(stage) for stage in ("upload", "scenes", "r-frames")] == [1, 1, 1]


def test_remove_deletes_the_video_and_all_that_was_made_from_it(client, server, make_video):
    video = client.add(make_video(("gravel", 2), name="Фильм 1.MP4"))
    assert client.status(video.video_id) in client.list()
    assert client.status(video.video_id).name == "Фильм 1.MP4"
    client.remove(video)
    assert video.video_id not in [listed.video_id for listed in client.list()]
    assert not folder(server, video).exists()
    assert list((server.data_dir / "videos").glob(".*")) == []
    with pytest.raises(VideoNotFound):
        client.remove(video)


@pytest.mark.parametrize("video_id", ["..", "../uploads", "/", ""])
def test_an_id_cannot_name_a_path(client, video_id):
    with pytest.raises(VideoNotFound, match="is not a video id"):
        client.remove(video_id)


def test_a_file_that_is_not_a_video_is_refused_and_not_kept(client, server, tmp_path):
    (tmp_path / "notes.mp4").write_text("not a video")
    with pytest.raises(UnreadableVideo, match=r"'notes.mp4': the file is not a video"):
        client.add(tmp_path / "notes.mp4")
    assert list((server.data_dir / "uploads").iterdir()) == []
    assert "notes.mp4" not in [video.name for video in client.list()]


def test_a_file_in_a_media_folder_is_read_where_it_lies_and_never_deleted(client, server, make_video):
    path = make_video(("moon", 2)).rename(server.media_dir / "kept.mp4")
    video = client.add(path)
    assert not (folder(server, video) / "media").exists()
    client.remove(video)
    assert path.exists()


def test_asking_about_a_registered_file_that_changed_or_went_is_an_error(client, server, make_video):
    path = make_video(("moon", 3)).rename(server.media_dir / "déplacé.mp4")
    video = client.add(path)
    moved = path.rename(server.media_dir / "moved.mp4")
    with pytest.raises(VideoNotFound, match="changed or gone"):
        client.select(video, "Where is the crater?")
    assert client.add(moved).scenes == video.scenes
    make_video(("brick", 3)).replace(moved)
    with pytest.raises(VideoNotFound, match="changed or gone"):
        client.select(video, "Where is the crater?")


def test_uploading_a_registered_video_makes_the_server_keep_a_copy(client, server, make_video):
    path = make_video(("moon", 4))
    registered = shutil.copy(path, server.media_dir / "original.mp4")
    client.upload(registered)
    video = client.upload(path)
    registered.unlink()
    path.unlink()
    assert client.select(video, "Summarise the video.", frames=1).frames_s == [2]


def test_a_link_out_of_a_media_folder_is_uploaded_and_not_followed(client, server, make_video):
    link = server.media_dir / "link.mp4"
    link.symlink_to(make_video(("moon", 5)))
    assert (folder(server, client.upload(link)) / "media").exists()


def test_frames_come_at_display_size_in_the_order_asked(photos, client, demo):
    frames = list(client.frames(demo, [82.04, 62, *range(8)]))
    images = [Image.open(io.BytesIO(frame.jpeg)) for frame in frames]
    assert [frame.time_s for frame in frames] == [82, 62, *range(8)]
    for image, name in zip(images, ["coffee", "chelsea"], strict=False):
        photo = next(photos.pictures([(name, 1)], (640, 480), fps=1))
        assert np.abs(np.asarray(image, float) - np.asarray(photo)).mean() < 20
    with pytest.raises(InvalidRequest, match="ends at 120"):
        list(client.frames(demo, [121]))


def test_frames_past_what_one_request_or_one_reply_holds_all_arrive_in_order(photos, client, demo, tmp_path):
    times_s = [n / 10 for n in range(300, 0, -1)]
    assert [frame.time_s for frame in client.frames(demo, times_s, max_pixels=64)] == times_s
    photos.write_video(large := tmp_path / "4k.mp4", [("moon", 0.2)], size=(3840, 2160))
    assert [frame.time_s for frame in client.frames(large, [0.1, 0] * 17)] == [0.1, 0] * 17


def test_a_store_of_a_later_format_is_refused_and_left_alone(server, tmp_path):
    assert json.loads((server.data_dir / "digvideo-store.json").read_text()) == {"format_version": 1}
    (tmp_path / "digvideo-store.json").write_text('{"format_version": 2}')
    with pytest.raises(ServerUnavailable, match="has format 2"), local_server(data_dir=tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["digvideo-store.json"]


def test_the_results_say_what_was_unreadable(client, make_video):
    path = make_video(("rocket", 5), ("brick", 5), ("chelsea", 5))
    with av.open(path) as container:
        start, size = [(p.pos, p.size) for p in container.demux(video=0) if p.is_keyframe][1]
    content = bytearray(path.read_bytes())
    content[start : start + size] = bytes(size)
    path.write_bytes(content)
    video = client.add(path)
    result = client.ask(video, "What colour are the eyes of the cat?", frames=1)
    assert [(span.start_s, span.end_s) for span in video.unreadable] == [(pytest.approx(5, abs=0.2), 10)]
    assert result.unreadable == video.unreadable
    assert result.frames_s[0] > 10


def test_a_file_past_the_size_limit_is_refused_before_it_is_read(client, tmp_path):
    with (tmp_path / "huge.mp4").open("wb") as file:
        file.truncate(201 * 10**9)  # sparse
    with pytest.raises(UnreadableVideo, match="limit of 200 GB"):
        client.add(tmp_path / "huge.mp4")


@pytest.mark.parametrize(
    "name", ["no extension", "UPPER.AVI", "-動画 %d:1.m3u8", os.fsdecode(b"latin-\xe9.mp4")]
)
def test_a_files_name_makes_no_difference(client, server, make_video, name):
    path = make_video(("moon", 1 + len(name) / 10)).rename(server.media_dir / name)
    assert client.add(path).duration_s == pytest.approx(1 + len(name) / 10)


@pytest.fixture(scope="module")
def outcomes(client):
    """Of each file from a real device. Several go at once, because one keeps only one core busy."""

    def add_and_ask(name):
        use = "pictures,speech"  # screens are read from the frames below
        video = client.add(FORMATS / "files" / name, use=use)
        result = client.select(
            video, "What is in the middle?", frames=1, reward="clip", query_type="localized", use=use
        )
        return video, result, *client.frames(video, result.frames_s)

    with ThreadPoolExecutor(3) as threads:
        return {entry["file"]: threads.submit(add_and_ask, entry["file"]) for entry in FORMAT_FILES}


@pytest.mark.parametrize("entry", FORMAT_FILES, ids=lambda entry: entry["file"])
def test_files_from_real_devices_can_be_added_and_asked_about(outcomes, entry):
    if not entry["has_video"]:
        with pytest.raises(UnreadableVideo, match="audio but no video"):
            outcomes[entry["file"]].result()
        return
    video, result, frame = outcomes[entry["file"]].result()
    assert Image.open(io.BytesIO(frame.jpeg)).size == (video.width, video.height)
    assert (0 <= result.frames_s[0] < video.duration_s, result.unreadable) == (True, [])
    if "default stream is" in entry["trait"]:  # the catalogue measured the first stream
        assert f"default stream is {video.width}x{video.height}" in entry["trait"]
    else:
        assert [video.width, video.height] == entry["display_size"]
        assert video.duration_s >= entry["last_pts_s"] - entry["first_pts_s"]


@pytest.mark.parametrize("case", HARD_VIDEOS, ids=lambda case: case["file"])
def test_hard_files_are_read_as_a_player_reads_them(client, case):
    video, right = client.add(HARD_FILES / case["file"], use="pictures,speech"), case["right"]
    assert video.unreadable == []
    assert len(video.scenes) <= right.get("max_scenes", 6)
    if "duration_s" in right:
        assert video.duration_s == pytest.approx(right["duration_s"], abs=0.2)
    if "size" in right:
        assert [video.width, video.height] == right["size"]
    if "boundaries_s" in right:
        assert [scene.start_s for scene in video.scenes[1:]] == pytest.approx(right["boundaries_s"], abs=0.5)
    if colour := right.get("colour"):
        (frame,) = client.frames(video, [colour["at_s"]])
        errors = np.abs(np.asarray(Image.open(io.BytesIO(frame.jpeg)), float) - colour["rgb"])
        assert errors.mean((0, 1)).max() < 4
        assert errors.max() < 25  # an encoder smears a hidden border a little way into the picture


def write_shots(photos, path, starts_s, size=(160, 120)):
    """Four seconds of another photograph from each start."""
    shots = [(name, 4) for name in ["chelsea", "rocket", "coffee"][: len(starts_s)]]
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", 5)
        stream.cctx.width, stream.cctx.height = size
        for number, photo in enumerate(photos.pictures(shots, (160, 120), fps=5)):
            frame = av.VideoFrame.from_image(photo)
            frame.pts = 5 * starts_s[number // 20] + number % 20
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


@pytest.mark.parametrize("method", ["dig", "uniform"])
def test_a_pause_of_hours_gets_no_scene_and_no_frame(photos, client, tmp_path, method):
    video = client.add(write_shots(photos, tmp_path / "paused.mkv", [0, 7200, 7204]))
    assert [scene.start_s for scene in video.scenes] == pytest.approx([0, 7200, 7204], abs=0.3)
    frames_s = client.select(video, "Summarise the video.", frames=3, method=method).frames_s
    assert frames_s == pytest.approx([2, 7202, 7206], abs=0.7)


@pytest.mark.parametrize("size", [(4096, 16), (16, 4096)], ids=str)
@pytest.mark.parametrize("method", ["dig", "paper"])
def test_a_thin_strip_can_be_asked_about(photos, client, tmp_path, size, method):
    path = write_shots(photos, tmp_path / "ticker.mp4", [0], size)
    result = client.ask(path, "What is it?", method=method, frames=1, max_tokens=2, query_type="localized")
    assert result.answer
    (frame,) = client.frames(path, result.frames_s)
    assert Image.open(io.BytesIO(frame.jpeg)).size == size


def test_a_change_at_the_top_of_portrait_video_is_a_new_scene(photos, client, tmp_path):
    with av.open(tmp_path / "portrait.mp4", "w") as output:
        stream = output.add_stream("libx264", 2)
        stream.cctx.width, stream.cctx.height = 240, 640
        for photo in photos.pictures([("chelsea", 3), ("astronaut", 3)], (240, 200), fps=2):
            picture = Image.new("RGB", (240, 640), "grey")
            picture.paste(photo)  # all of it above a centre crop
            output.mux(stream.encode(av.VideoFrame.from_image(picture)))
        output.mux(stream.encode())
    assert [scene.start_s for scene in client.add(tmp_path / "portrait.mp4").scenes] == [0, 3]
