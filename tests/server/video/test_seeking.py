import re

import av
import numpy as np
import pytest
from clips import CAT, fingerprint, straight_decode, write_pan

from digvideo_server.video import reader
from digvideo_server.video.container import Source
from digvideo_server.video.runs import plan
from digvideo_server.video.timeline import scan
from formats import FORMAT_FILES, FORMATS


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
        ("raw.hevc", "libx265", {"x265-params": "log-level=none"}),
        ("raw.m2v", "mpeg2video", {}),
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
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = 160, 96, "yuv444p"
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


@pytest.mark.parametrize("name", ["raw.h264", "joined.ts"])
def test_a_late_frame_of_a_file_with_no_index_is_reached_without_reading_what_lies_before(
    tmp_path, monkeypatch, name
):
    path = write_pan(tmp_path / name)
    last = straight_decode(path)[-1][1]
    path.write_bytes(path.read_bytes() * 20)
    timeline, read, packets = scan(path), [], Source.packets
    monkeypatch.setattr(Source, "packets", lambda self: (read.append(p) or p for p in packets(self)))
    assert reader.read(path, plan(timeline, timeline.shown_s[-1:]), fingerprint).pictures == [last]
    assert len(read) < 40
