import re

import av
import numpy as np
import pytest
from clips import CAT, assert_seeking_gives, counting, fingerprint, pictures, straight_decode, write_pan

from digvideo_server.media import reader
from digvideo_server.media.runs import plan
from digvideo_server.media.scan import scan
from formats import FORMAT_FILES, FORMATS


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
        ("live.flv", "libx264", {}),
        ("raw.m2v", "mpeg2video", {}),
        ("temporal_layers.mp4", "libx265", {"x265-params": "temporal-layers=3:log-level=none"}),
    ],
)
def test_seeking_gives_the_frame_that_a_straight_decode_gives(tmp_path, name, codec, options):
    path = write_pan(tmp_path / name, codec, options=options)
    np.testing.assert_allclose(scan(path).shown_s, np.arange(60) / 25)
    assert_seeking_gives(path, pictures(path))


@pytest.mark.parametrize("file", [f["file"] for f in FORMAT_FILES if f["has_video"]])
@pytest.mark.slow
def test_seeking_gives_the_right_frame_in_files_from_real_devices(file):
    path = FORMATS / "files" / file
    timeline, (times_s, frames) = scan(path), zip(*straight_decode(path), strict=True)
    if timeline.parts["has_pts"].all():  # a packet may give no frame; then the one before stays on screen
        on_screen = (
            np.searchsorted(np.subtract(times_s, times_s[0]), timeline.shown_s - timeline.shown_s[0] + 1e-5)
            - 1
        )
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


@pytest.mark.parametrize("name", ["raw.h264", "joined.ts", "joined.flv", "joined.mkv"])
def test_a_late_frame_of_a_file_with_no_index_is_reached_without_reading_what_lies_before(
    tmp_path, monkeypatch, name
):
    path = write_pan(tmp_path / name)
    last = pictures(path)[-1]
    path.write_bytes(path.read_bytes() * 20)
    timeline, read = scan(path), counting(monkeypatch, "packets")
    assert reader.read(path, plan(timeline, timeline.shown_s[-1:]), fingerprint).pictures == [last]
    assert len(read) < 40
