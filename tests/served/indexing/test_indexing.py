"""Indexing through interruptions, and through changes to its video."""

import os
import shutil
from contextlib import suppress

import av
import numpy as np
import pytest

from digvideo import Client, DeadlineExceeded, ServerUnavailable, VideoNotFound
from serving import doomed_server, wait_until


@pytest.fixture
def twin(demo_file, tmp_path):
    """The demo's pictures under a new id: MP4 readers skip a `free` box."""
    (path := tmp_path / "twin.mp4").write_bytes(demo_file.read_bytes() + b"\0\0\0\x10free" + os.urandom(8))
    return path


def once_under_way(stage, act):
    """For `on_progress`: acts as soon as a part of the stage is done."""
    acts = [act]
    return lambda step: step.stage == stage and step.done and acts and acts.pop()()


def give_up():
    raise KeyboardInterrupt


def went_on(steps):
    """From where an earlier try had stopped, which was before the end."""
    first = next(step for step in steps if step.stage == "scenes")
    return 0 < first.done < first.total


def test_a_cancelled_index_takes_space_and_goes_on_to_the_same_scenes(server, client, demo, twin):
    video, steps = client.upload(twin), []
    hasty = Client(server.address, on_progress=once_under_way("scenes", give_up))
    with hasty, pytest.raises(KeyboardInterrupt):
        hasty.add(video)
    assert client.status(video.video_id).stored_bytes > video.stored_bytes
    with Client(server.address, on_progress=steps.append) as patient:
        assert patient.add(video, use="pictures").scenes == demo.scenes
    assert went_on(steps)
    assert not list(server.data_dir.glob(f"videos/{video.video_id}/indexes/*.partial"))


def test_a_caller_with_a_short_deadline_gets_there_by_trying_again(client, demo, twin):
    video = client.upload(twin)
    for _ in range(60):
        with suppress(DeadlineExceeded):
            assert client.add(video, use="pictures", timeout_s=2).scenes == demo.scenes
            return
    pytest.fail("it never finished")


def test_an_index_goes_on_after_kill_9_on_another_server_of_the_store(server, client, demo, twin):
    video, steps = client.upload(twin), []
    with (
        doomed_server(data_dir=server.data_dir) as (address, kill),
        Client(address, retries=0, on_progress=once_under_way("scenes", kill)) as unlucky,
        pytest.raises(ServerUnavailable),
    ):
        unlucky.add(video)
    with Client(server.address, on_progress=steps.append) as other:
        assert other.add(video, use="pictures").scenes == demo.scenes
    assert went_on(steps)
    assert not any((server.data_dir / "videos" / video.video_id).rglob("*.partial"))


def test_removing_a_video_that_lies_in_a_media_folder_stops_its_indexing(server, client, twin):
    video, steps = client.upload(twin.rename(server.media_dir / "removed.mp4")), []
    remove = once_under_way("scenes", lambda: client.remove(video))
    other = Client(server.address, on_progress=lambda step: steps.append(step) or remove(step))
    with other, pytest.raises(VideoNotFound, match="has no video"):
        other.add(video)
    assert steps[-1].done < steps[-1].total
    wait_until(lambda: not any(server.data_dir.glob("videos/.removed-*")), limit_s=5)
    assert not (server.data_dir / "videos" / video.video_id).exists()


@pytest.mark.parametrize("keeps_its_time", [False, True])
def test_a_file_that_is_overwritten_while_it_is_indexed_spoils_nothing(
    server, client, demo, twin, make_video, keeps_its_time
):
    other = make_video(("moon", 2)).read_bytes()
    video = client.upload(path := shutil.copy(twin, server.media_dir / "overwritten.mp4"))

    def overwrite():
        status = path.stat()
        with path.open("r+b") as file:
            file.write(other)
        if keeps_its_time:
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    with Client(server.address, on_progress=once_under_way("scenes", overwrite)) as unlucky:
        for _ in range(2):
            with pytest.raises(VideoNotFound, match="has changed"):
                unlucky.add(video)
    assert client.add(shutil.copy(twin, path), use="pictures").scenes == demo.scenes


def test_flashes_are_no_scenes_but_a_brief_bright_shot_is(client, make_video, tmp_path):
    with av.open(make_video(("chelsea", 10), ("coffee", 10))) as source:
        frames = np.array(
            [frame.to_ndarray(width=320, height=240, format="rgb24") for frame in source.decode()]
        )
    lit = [0, 20, 21, 49, 50, 55, 100, 135, 170, 195]
    frames[lit[:5]], frames[lit[5:]] = 255, 200 + frames[lit[5:]] // 5
    frames[148:158] = 255
    frames[148:158, 100:140, 60:260:8] = 0  # a second of a white card
    with av.open(path := tmp_path / "flashes.mp4", "w") as output:
        stream = output.add_stream("libx264", 10, width=320, height=240)
        for frame in [*map(av.VideoFrame.from_ndarray, frames), None]:
            output.mux(stream.encode(frame))
    scenes = client.add(path).scenes
    assert [scene.start_s for scene in scenes] == pytest.approx([0, 10, 14.8, 15.8], abs=0.3)
    assert not {round(scene.frame_s * 10) for scene in scenes} & {*lit}
