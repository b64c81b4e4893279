"""Pieces, put together as a clip or as a browser does, show the right frames and have unbroken sound."""

import asyncio
import io

import av
import numpy as np
import pytest
from clips import counting, join, shown_at

from counted import FPS, frames_of, lag_and_noise, sound_of, write_counted
from digvideo.sdk.mp4 import file_of, fragment_of
from digvideo.wire.errors import InvalidRequest
from digvideo.wire.video_requests import Cut
from digvideo_server.media import workers
from digvideo_server.media.colour import to_rgb
from digvideo_server.media.file import VideoFile
from digvideo_server.media.pieces import cut_piece
from digvideo_server.media.scan import scan
from digvideo_server.method.sample import frames_at
from formats import FORMATS

VIDEO_SUFFIXES = [".3gp", ".avi", ".flv", ".gif", ".mjpeg", ".mkv", ".mov", ".mp4", ".ogv", ".ts", ".webm"]
SHARED = [
    path
    for path in sorted([*FORMATS.glob("files/*"), *FORMATS.parent.glob("hard-files/*")])
    if path.suffix in VIDEO_SUFFIXES and not path.name.startswith("audio")
]


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """So that its decoding can be counted. The served tests go through the workers."""

    async def run(job, *_):
        return job()

    monkeypatch.setattr(workers.PIECES, "run", run)
    monkeypatch.setattr(workers.PIECES, "idlest", lambda: 0)


async def pieces(path, start_s, end_s=None):
    file, cut = VideoFile(path, scan(path)), Cut(video_id="", start_s=start_s, end_s=end_s)
    yield (piece := await cut_piece(file, cut))
    while piece.join:
        yield (
            piece := await cut_piece(
                file, cut.model_copy(update={"start_s": piece.end_s, "join": piece.join})
            )
        )


def listed(items):
    async def gather():
        return [item async for item in items]

    return asyncio.run(gather())


def clip(path, start_s, end_s):
    return b"".join(listed(file_of(pieces(path, start_s, end_s))))


def played(path, start_s):
    first, *rest = map(fragment_of, listed(pieces(path, start_s)))
    return first + b"".join(fragment[fragment.index(b"moof") - 4 :] for fragment in rest)


def assert_unbroken(content, shift_s, from_s, to_s):
    times_s, samples = sound_of(io.BytesIO(content))
    inside = (from_s <= times_s + shift_s) & (times_s + shift_s < to_s)
    assert times_s[-1] + shift_s > to_s - 0.001
    late_s, noise = lag_and_noise(times_s[inside] + shift_s, samples[inside])
    assert late_s == pytest.approx(0, abs=0.003)
    assert noise < 0.04


@pytest.mark.parametrize(
    ("name", "making"),
    [
        ("coarse_clock.mkv", {}),
        ("surround.ts", {"codec": "mpeg2video", "sound": "ac3", "layout": "5.1"}),
        ("no_pts.avi", {"sound": "pcm_s16le", "layout": "mono"}),
        ("hevc.mp4", {"codec": "libx265"}),
    ],
)
def test_every_frame_is_in_its_place_and_no_join_is_heard(tmp_path, name, making):
    path = write_counted(tmp_path / name, 11, **making)
    start_s, end_s = 4.321, 10.5  # inside frames 129 and 314
    content = clip(path, start_s, end_s)
    times_s, numbers = zip(*frames_of(io.BytesIO(content)), strict=True)
    assert numbers == tuple(range(129, 315))
    assert times_s == pytest.approx([0] + [number / FPS - start_s for number in numbers[1:]], abs=0.001)
    assert av.open(io.BytesIO(content)).duration / av.time_base == pytest.approx(end_s - start_s, abs=0.001)
    assert_unbroken(content, start_s, start_s, end_s)

    content = played(path, start_s)
    times_s, numbers = zip(*frames_of(io.BytesIO(content)), strict=True)
    assert numbers == tuple(range(129, 330))
    assert times_s == pytest.approx([start_s] + [number / FPS for number in numbers[1:]], abs=0.001)
    assert_unbroken(content, 0, start_s + 0.03, end_s)


def test_sound_that_starts_late_is_silence_until_then(tmp_path):
    path = write_counted(tmp_path / "late.mkv", 10, sound="libopus", sound_from_s=7)
    times_s, samples = sound_of(io.BytesIO(content := clip(path, 1, 9.5)))
    assert 1 + times_s[np.abs(samples) > 0.1][0] == pytest.approx(7, abs=0.02)
    assert_unbroken(content, 1, 7.2, 9.5)


def test_sound_is_found_where_it_is_stored_long_before_its_slides(tmp_path):
    path = write_counted(tmp_path / "slides.mkv", 70, layout="mono", sound="flac", fps=1)
    assert_unbroken(clip(path, 55, 57), 55, 55, 57)


def test_a_clip_goes_on_into_an_appended_recording(tmp_path):
    silent, heard = write_counted(tmp_path / "a.mkv", 2, sound=None), write_counted(tmp_path / "b.mkv", 2)
    content = clip(path := join(tmp_path / "both.mkv", silent, heard), 1.9, 3.9)
    assert [number for _, number in frames_of(io.BytesIO(content))] == [*range(56, 60), *range(57)]
    assert_unbroken(content, 1.9 - scan(path).shown_s[60], 0.1, 1.8)


def test_playback_repeats_a_held_frame_and_drops_those_past_thirty_a_second(tmp_path):
    slow = frames_of(io.BytesIO(played(write_counted(tmp_path / "slow.mp4", 3, sound=None, fps=1), 0)))
    assert max(np.diff([time_s for time_s, _ in slow])) <= 0.25
    assert [number for _, number in slow] == [int(time_s) for time_s, _ in slow]
    fast = frames_of(io.BytesIO(played(write_counted(tmp_path / "fast.mp4", 1, sound=None, fps=60), 0)))
    assert [number for _, number in fast] == list(range(0, 60, 2))


def test_a_piece_goes_on_from_where_the_last_stopped_decoding(tmp_path, monkeypatch):
    path = write_counted(tmp_path / "gops.mp4", 5, sound=None)
    decoded = counting(monkeypatch, "decode")
    assert len(listed(pieces(path, 0))) == 6
    assert len(decoded) < 1.25 * 150


def test_the_end_may_be_rounded_as_it_is_printed_and_no_more(tmp_path):
    path = write_counted(tmp_path / "short.mp4", 1, sound=None)
    assert frames_of(io.BytesIO(clip(path, 0.99, 1.05))) == [(0, 29)]
    for start_s, end_s, name in (0, 1.1, "end_s"), (1.001, 1.02, "start_s"):
        with pytest.raises(InvalidRequest, match=f"{name}: the video ends at 0:01.0"):
            clip(path, start_s, end_s)


@pytest.mark.parametrize("path", SHARED, ids=lambda path: path.name)
def test_a_clip_of_a_real_file_starts_on_the_frame_that_is_shown(path):
    timeline = scan(path)
    start_s = min(0.6 * timeline.duration_s, 0.15 if min(timeline.display) >= 720 else 13)  # to be quick
    with av.open(io.BytesIO(clip(path, start_s, start_s + 0.01))) as video:
        first = next(video.decode(video=0))
    shown = shown_at(path, frames_at(timeline.shown_s, start_s))
    assert (first.width, first.height) == tuple(side // 2 * 2 for side in timeline.display)
    assert np.abs(to_rgb(first, *timeline.display) - shown).mean() < 6
