import asyncio
import os
import time
from functools import partial
from pathlib import Path

import av
import pytest
from clips import fingerprint, straight_decode, write_pan, write_still
from skimage import data

from digvideo import UnreadableVideo
from digvideo_server.video import reader
from digvideo_server.video.runs import plan
from digvideo_server.video.timeline import scan
from digvideo_server.video.workers import QUICK


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"Dear diary,\n" * 500,
        b"ffconcat version 1.0\nfile secret.mp4\n",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nsecret.mp4\n#EXT-X-ENDLIST\n",
        Path(data.data_dir, "rocket.jpg").read_bytes(),
    ],
    ids=["empty", "text", "concat script", "playlist", "photograph"],
)
@pytest.mark.parametrize("name", ["upload", "list.m3u8", "film.mp4"])
def test_other_files_are_not_videos(tmp_path, content, name):
    write_pan(tmp_path / "secret.mp4")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnreadableVideo):
        scan(tmp_path / name)


def test_a_decoder_that_crashes_or_hangs_costs_only_its_own_job():
    async def jobs():
        with pytest.raises(UnreadableVideo, match="crashed"):
            await QUICK.run(partial(os._exit, 1), limit_s=60)
        with pytest.raises(UnreadableVideo, match="did not finish"):
            await QUICK.run(partial(time.sleep, 600), limit_s=1)
        return await QUICK.run(partial(abs, -3), limit_s=60)

    assert asyncio.run(jobs()) == 3


@pytest.mark.parametrize("name", ["hurt.mp4", "hurt.mkv", "hurt.ts"])
def test_damage_is_reported_and_the_rest_is_shown_as_it_was(tmp_path, name):
    path = write_pan(tmp_path / name, options={"sc_threshold": "0", "crf": "10"})
    clean, content = [pixels for _, pixels in straight_decode(path)], bytearray(path.read_bytes())
    keyframe = scan(path).keyframes[2]  # at 0.96 s; the next is at 1.44 s
    start = keyframe["byte"] + keyframe["size"] // 2
    content[start : start + 600] = bytes(600)
    path.write_bytes(content)
    timeline = scan(path)
    found = reader.read(path, plan(timeline, timeline.shown_s), fingerprint)
    ((start_s, end_s),) = timeline.unreadable(found.damaged_s)
    assert 0.8 <= start_s <= 0.96
    assert end_s == 1.44
    assert (found.pictures[:24], found.pictures[-24:]) == (clean[:24], clean[-24:])


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv"])
def test_a_recording_that_was_cut_off_plays_up_to_the_cut_and_says_so(tmp_path, name):
    path = write_pan(tmp_path / name, layout={"movflags": "faststart"} if name.endswith("mp4") else None)
    clean, keyframe = [pixels for _, pixels in straight_decode(path)], scan(path).keyframes[3]
    path.write_bytes(path.read_bytes()[: keyframe["byte"] + 100])
    timeline = scan(path)
    assert timeline.duration_s == pytest.approx(keyframe["from_s"], abs=0.05)
    assert timeline.unreadable()[-1][1] == 2.4
    assert reader.read(path, plan(timeline, timeline.shown_s[:30]), fingerprint).pictures == clean[:30]


def test_a_recording_with_nothing_readable_is_an_error(tmp_path):
    path = write_pan(tmp_path / "lost.mp4", layout={"movflags": "faststart"})
    first = scan(path).keyframes[0]["byte"]
    path.write_bytes(path.read_bytes()[:first].ljust(path.stat().st_size, b"\0"))
    with pytest.raises(UnreadableVideo, match="no frame that can be decoded"):
        scan(path)


def test_limits_lie_above_real_use(tmp_path):
    day = write_pan(tmp_path / "day.mkv", ticks=[0, 24 * 3600 * 25])
    assert scan(day).duration_s == pytest.approx(24 * 3600, abs=1)
    frame = av.VideoFrame(8192, 4320, "yuvj420p")
    assert scan(write_still(tmp_path / "8k.avi", frame, "mjpeg")).width == 8192
    with pytest.raises(UnreadableVideo, match="limit of 48 hours"):
        scan(write_pan(tmp_path / "week.mkv", ticks=[0, 7 * 24 * 3600 * 25]))
    with pytest.raises(UnreadableVideo, match="9000x9000 is more than the limit"):
        scan(write_still(tmp_path / "huge.avi", av.VideoFrame(9000, 9000, "yuvj420p"), "mjpeg"))


def test_tags_that_are_not_utf_8_do_no_harm(tmp_path):
    clean = write_pan(tmp_path / "clean.mp4")
    before, after = clean.read_bytes().split(b"VideoHandler")
    (tmp_path / "old.mp4").write_bytes(before + "Vidéo d'été.".encode("latin-1") + after)
    assert scan(tmp_path / "old.mp4").shown_s.tolist() == scan(clean).shown_s.tolist()
