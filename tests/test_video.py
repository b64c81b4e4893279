import asyncio
import io
import json
import os
import time
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from skimage import data

from digvideo import UnreadableVideo
from digvideo_server.video import picture, reader
from digvideo_server.video.container import open_video
from digvideo_server.video.timeline import scan
from digvideo_server.video.workers import in_worker

FORMATS = Path(__file__).parents[2] / "shared" / "formats"
FORMAT_FILES = json.loads((FORMATS / "formats.json").read_text()) if FORMATS.exists() else []
CAT = data.chelsea()


def write_pan(path, codec="libx264", ticks=range(60), options=None, rotation=0):
    """A pan across a photograph, so that no two frames are alike. A tick is 1/25 s."""
    with av.open(path, "w") as output:
        stream = output.add_stream(codec, 25, options={"g": "12", "bf": "2"} | (options or {}))
        stream.width, stream.height = 160, 96
        if rotation:
            stream.set_display_rotation(rotation)
        for step, tick in enumerate(ticks):
            frame = av.VideoFrame.from_ndarray(CAT[100:196, 4 * step : 4 * step + 160].copy())
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def fingerprint(frame):
    return frame.to_ndarray(width=48, height=48, format="rgb24").tobytes()


def straight_decode(path):
    with open_video(path) as (container, stream):
        return [(frame.time, fingerprint(frame)) for frame in container.decode(stream)]


def assert_seeking_gives(path, expected):
    timeline, rng = scan(path), np.random.default_rng(0)
    for count in (1, 3, 8, len(expected)):
        frames = np.unique(rng.integers(0, len(expected), count))
        found = reader.read(path, reader.plan(timeline, timeline.shown_s[frames]), fingerprint)
        assert [f for f, pixels in zip(frames, found, strict=True) if pixels != expected[f]] == []


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("b_frames.mp4", "libx264", {}),
        ("open_gop.mkv", "libx264", {"x264-params": "open-gop=1:b-adapt=0"}),
        ("no_index.ts", "libx264", {}),
        ("no_timestamps.avi", "libx264", {}),
        ("open_gop.avi", "mpeg4", {}),
        ("program_stream.mpg", "mpeg2video", {}),
        ("raw.h264", "libx264", {}),
        ("temporal_layers.mp4", "libx265", {"x265-params": "temporal-layers=3:log-level=none"}),
    ],
)
def test_seeking_gives_the_frame_that_a_straight_decode_gives(tmp_path, name, codec, options):
    path = write_pan(tmp_path / name, codec, options=options)
    np.testing.assert_allclose(scan(path).shown_s, np.arange(60) / 25)
    assert_seeking_gives(path, [pixels for _, pixels in straight_decode(path)])


@pytest.mark.parametrize("file", [f["file"] for f in FORMAT_FILES if f["has_video"]])
def test_seeking_gives_the_right_frame_in_files_from_real_devices(file):
    path = FORMATS / "files" / file
    timeline, (times_s, frames) = scan(path), zip(*straight_decode(path), strict=True)
    if timeline.has_pts:  # a packet may give no frame; then the one before stays on screen
        on_screen = np.searchsorted(np.subtract(times_s, times_s[0]), timeline.shown_s + 1e-5) - 1
        frames = [frames[frame] for frame in on_screen]
    assert_seeking_gives(path, frames)


def test_where_a_gpu_cannot_decode_software_does_and_says_why(tmp_path):
    path = write_pan(tmp_path / "pan.mp4")
    runs = reader.plan(scan(path), np.array([0.4]))
    frames, decoder = reader.read_preferring(99, path, runs, fingerprint)  # no machine has that GPU
    assert frames == reader.read(path, runs, fingerprint)
    assert decoder.kind == "software"
    assert decoder.reason.startswith("the GPU declined")


def test_time_counts_from_the_first_frame_and_follows_the_timestamps(tmp_path):
    timeline = scan(write_pan(tmp_path / "late_and_uneven.mkv", ticks=[250, 251, 260, 2750, 2751]))
    assert timeline.shown_s.tolist() == [0, 0.04, 0.4, 100, 100.04]
    assert timeline.duration_s == 100.08


def test_joined_transport_streams_play_one_after_the_other(tmp_path):
    part, joined = write_pan(tmp_path / "part.ts"), tmp_path / "joined.ts"
    joined.write_bytes(part.read_bytes() * 2)
    np.testing.assert_allclose(scan(joined).shown_s, np.arange(120) / 25)
    assert_seeking_gives(joined, [pixels for _, pixels in straight_decode(part)] * 2)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotated_video_is_shown_upright(tmp_path, degrees):
    path = write_pan(tmp_path / "phone.mp4", rotation=degrees)
    timeline, expected = scan(path), np.rot90(CAT[100:196, :160], degrees // 90)
    convert = partial(picture.as_jpeg, display=(timeline.width, timeline.height), max_pixels=None)
    (jpeg,) = reader.read(path, reader.plan(timeline, timeline.shown_s[:1]), convert)
    assert np.abs(np.asarray(Image.open(io.BytesIO(jpeg)), float) - expected).mean() < 6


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
            await in_worker(partial(os._exit, 1), limit_s=60)
        with pytest.raises(UnreadableVideo, match="did not finish"):
            await in_worker(partial(time.sleep, 600), limit_s=1)
        return await in_worker(partial(abs, -3), limit_s=60)

    assert asyncio.run(jobs()) == 3
