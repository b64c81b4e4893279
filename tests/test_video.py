import asyncio
import io
import os
import re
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
from digvideo_server.video.runs import plan
from digvideo_server.video.timeline import scan
from digvideo_server.video.workers import in_worker
from formats import FORMAT_FILES, FORMATS

CAT = data.chelsea()


def write_pan(path, codec="libx264", ticks=range(60), options=None, rotation=0, layout=None):
    """A pan across a photograph, so that no two frames are alike. A tick is 1/25 s."""
    with av.open(path, "w", container_options=layout) as output:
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
    with open_video(path) as source:
        frames = (frame for packet in [*source.packets(), None] for frame in source.decode(packet))
        tick_s = source.stream.time_base
        return [(float((frame.pts or 0) * tick_s), fingerprint(frame)) for frame in frames]


def assert_seeking_gives(path, expected):
    timeline, rng = scan(path), np.random.default_rng(0)
    for count in (1, 3, 8, len(expected)):
        frames = np.unique(rng.integers(0, len(expected), count))
        found = reader.read(path, plan(timeline, timeline.shown_s[frames]), fingerprint)
        assert timeline.unreadable(found.damaged_s) == []
        assert [f for f, pixels in zip(frames, found.pictures, strict=True) if pixels != expected[f]] == []


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("b_frames.mp4", "libx264", {}),
        ("open_gop.mkv", "libx264", {"x264-params": "open-gop=1:b-adapt=0"}),
        ("intra_refresh.mkv", "libx264", {"x264-params": "intra-refresh=1"}),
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


def test_a_seek_keeps_what_the_decoder_learnt_of_an_old_encoder(tmp_path):
    # FFmpeg decodes 4:4:4 video from x264 before build 151 differently, and only the first packet says which.
    path = tmp_path / "old.mkv"
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", 25, options={"g": "4", "crf": "5"})
        stream.width, stream.height, stream.pix_fmt = 160, 96, "yuv444p"
        for step in range(40):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(CAT[100:196, step : step + 160].copy())))
        output.mux(stream.encode())
    new = straight_decode(path)[-1][1]
    path.write_bytes(re.sub(rb"x264 - core \d{3}", b"x264 - core 148", path.read_bytes()))
    timeline = scan(path)
    # The stream only claims to be old, so taking its word spoils the picture.
    assert reader.read(path, plan(timeline, timeline.shown_s[-1:]), fingerprint).pictures != [new]


def test_where_a_gpu_cannot_decode_software_does_and_says_why(tmp_path):
    path = write_pan(tmp_path / "pan.mp4")
    runs = plan(scan(path), np.array([0.4]))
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
    (jpeg,) = reader.read(path, plan(timeline, timeline.shown_s[:1]), convert).pictures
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


def shown_at(path, time_s=0.0):
    timeline = scan(path)
    convert = partial(picture.as_jpeg, display=(timeline.width, timeline.height), max_pixels=None)
    (jpeg,) = reader.read(path, plan(timeline, np.array([time_s])), convert).pictures
    return np.asarray(Image.open(io.BytesIO(jpeg)), float)


def write_still(path, frame, codec="ffv1", options=None, **properties):
    with av.open(path, "w") as output:
        stream = output.add_stream(codec, 25, options=options or {})
        stream.width, stream.height, stream.pix_fmt = frame.width, frame.height, frame.format.name
        for name, value in properties.items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)
        output.mux([*stream.encode(frame), *stream.encode()])
    return path


def flat_yuv(values, bits=8):
    planes = np.empty((3, 64, 64), np.uint8 if bits == 8 else np.uint16)
    planes[:] = np.reshape(values, (3, 1, 1))
    frame = av.VideoFrame(64, 64, "yuv444p" if bits == 8 else "yuv444p10le")
    for plane, data_ in zip(frame.planes, planes, strict=True):
        plane.update(data_.tobytes())
    return frame


BT709, BT601, BT2020, LIMITED, FULL, PQ, HLG = 1, 6, 9, 1, 2, 16, 18
HDR = {"colorspace": BT2020, "color_primaries": BT2020, "color_range": LIMITED}


@pytest.mark.parametrize(
    ("yuv", "bits", "tags", "rgb"),
    [
        ((63, 102, 240), 8, {"colorspace": BT709, "color_range": LIMITED}, (255, 0, 0)),
        ((81, 90, 240), 8, {"colorspace": BT601, "color_range": LIMITED}, (255, 0, 0)),
        ((16, 128, 128), 8, {"colorspace": BT709, "color_range": LIMITED}, (0, 0, 0)),
        ((16, 128, 128), 8, {"colorspace": BT709, "color_range": FULL}, (16, 16, 16)),
        ((940, 512, 512), 10, {"colorspace": BT709, "color_range": LIMITED}, (255, 255, 255)),
        # BT.2408's reference white (PQ 58%, HLG 75%) and 26-nit grey (38% in both). Unmapped: 148, 191, 97.
        ((573, 512, 512), 10, HDR | {"color_trc": PQ}, (224, 224, 224)),
        ((721, 512, 512), 10, HDR | {"color_trc": HLG}, (224, 224, 224)),
        ((397, 512, 512), 10, HDR | {"color_trc": PQ}, (100, 100, 100)),
    ],
)
def test_colours_are_those_that_a_player_shows(tmp_path, yuv, bits, tags, rgb):
    path = write_still(tmp_path / "flat.mkv", flat_yuv(yuv, bits), **tags)
    np.testing.assert_allclose(shown_at(path).mean((0, 1)), rgb, atol=3)


@pytest.mark.parametrize(
    ("name", "codec", "layout"), [("a.mov", "png", "rgba"), ("a.webm", "libvpx-vp9", "yuva420p")]
)
def test_what_is_transparent_is_black(tmp_path, name, codec, layout):
    rgba = np.full((64, 64, 4), 255, np.uint8)
    rgba[:, 32:, 3] = 0
    frame = av.VideoFrame.from_ndarray(rgba, "rgba").reformat(format=layout)
    shown = shown_at(write_still(tmp_path / name, frame, codec))
    np.testing.assert_allclose([shown[:, :24].mean(), shown[:, 40:].mean()], [255, 0], atol=3)


def test_interlaced_video_shows_one_moment_and_no_combing(tmp_path):
    woven = CAT[:192, :256].copy()
    woven[1::2] = CAT[1:192:2, 60:316]
    frame = av.VideoFrame.from_ndarray(woven).reformat(format="yuv422p")
    options = {"flags": "+ildct+ilme", "qmax": "2"}
    shown = shown_at(write_still(tmp_path / "woven.ts", frame, "mpeg2video", options))
    assert min(np.abs(shown - field).mean() for field in (CAT[:192, :256], CAT[:192, 60:316])) < 5


def test_a_picture_that_turns_upright_mid_stream_is_padded_and_not_stretched(tmp_path):
    white = np.full((160, 160, 3), 255, np.uint8)
    frames = [
        av.VideoFrame.from_ndarray(part.copy()).reformat(format="yuv420p")
        for part in (white[:96], white[:, :96])
    ]
    parts = [write_still(tmp_path / "part.h264", frame, "libx264").read_bytes() for frame in frames]
    (tmp_path / "call.h264").write_bytes(b"".join(parts))
    shown = shown_at(tmp_path / "call.h264", 0.04)
    assert shown.shape == (96, 160, 3)
    np.testing.assert_allclose([shown[:, :40].mean(), shown[:, 60:100].mean()], [0, 255], atol=3)


@pytest.mark.parametrize("first_tick", [2**33 // 3600 - 70, 90_000], ids=["clock wraps", "clock leaps"])
def test_a_transport_streams_clock_may_wrap_or_leap(tmp_path, first_tick):
    head = write_pan(tmp_path / "head.ts", ticks=range(first_tick, first_tick + 60)).read_bytes()
    start = first_tick + (60 if first_tick > 90_000 else 5000)
    tail = write_pan(tmp_path / "tail.ts", ticks=range(start, start + 60))
    (tmp_path / "both.ts").write_bytes(head + tail.read_bytes())
    timeline = scan(tmp_path / "both.ts")
    np.testing.assert_allclose(timeline.shown_s, np.arange(120) / 25)
    last = reader.read(tmp_path / "both.ts", plan(timeline, timeline.shown_s[-1:]), fingerprint)
    assert last.pictures == [straight_decode(tail)[-1][1]]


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
    path = write_pan(tmp_path / name, layout={"movflags": "faststart"})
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
