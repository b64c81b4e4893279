import io
from fractions import Fraction
from functools import partial

import av
import numpy as np
import pytest
from clips import CAT, write_pan, write_still
from PIL import Image

from digvideo_server.video import picture, reader
from digvideo_server.video.runs import plan
from digvideo_server.video.timeline import scan


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotated_video_is_shown_upright(tmp_path, degrees):
    path = write_pan(tmp_path / "phone.mp4", rotation=degrees)
    timeline, expected = scan(path), np.rot90(CAT[100:196, :160], degrees // 90)
    convert = partial(picture.as_jpeg, display=timeline.display, max_pixels=None)
    (jpeg,) = reader.read(path, plan(timeline, timeline.shown_s[:1]), convert).pictures
    assert np.abs(np.asarray(Image.open(io.BytesIO(jpeg)), float) - expected).mean() < 6


def shown_at(path, time_s=0.0):
    timeline = scan(path)
    convert = partial(picture.as_jpeg, display=timeline.display, max_pixels=None)
    (jpeg,) = reader.read(path, plan(timeline, np.array([time_s])), convert).pictures
    return np.asarray(Image.open(io.BytesIO(jpeg)), float)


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


@pytest.mark.parametrize(
    ("size", "pixel_aspect"), [((352, 480), Fraction(20, 11)), ((352, 576), Fraction(32, 11))]
)
def test_wide_video_stored_in_a_tall_frame_is_stretched_and_not_padded(tmp_path, size, pixel_aspect):
    white = av.VideoFrame.from_ndarray(np.full((*size[::-1], 3), 255, np.uint8)).reformat(format="yuv420p")
    options = {"x264-params": f"sar={pixel_aspect}"}
    shown = shown_at(write_still(tmp_path / "half_width.ts", white, "libx264", options))
    assert shown.shape == (size[1], size[0] * pixel_aspect, 3)
    assert shown.min() > 250
