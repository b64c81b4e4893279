"""A video with keyframes minutes apart is decoded once, however it is asked for."""

import asyncio
from functools import partial

import numpy as np
import psutil
import pytest
from clips import counting, fingerprint, pictures, write_pan

from digvideo_server.media import bookmarks, file, reader, workers
from digvideo_server.media.picture import Framing, as_sample
from digvideo_server.media.runs import plan
from digvideo_server.media.scan import scan

FRAMES = 1000
# Each worker counts the packets that it decodes.
SPY = """
from digvideo_server.media.container import Feed
Feed.decoded, Feed.plain_decode = [], Feed.decode
Feed.decode = lambda self, packet: self.decoded.append(None) or self.plain_decode(packet)
"""
COUNT = "len(__import__('sys').modules['digvideo_server.media.container'].Feed.decoded)"


def write_sparse(path, codec="libx264", gop=FRAMES):
    options = {"g": str(gop), "keyint_min": str(gop)}
    options |= {"sc_threshold": "0"} if codec == "libx264" else {"deadline": "realtime"}
    return write_pan(path, codec, range(0, 5 * FRAMES, 5), options, size=(64, 48))


@pytest.mark.parametrize(
    ("name", "codec", "gop"),
    [
        ("one.mp4", "libx264", FRAMES),
        ("few.ts", "libx264", 500),
        ("no_pts.avi", "libx264", 500),
        ("one.webm", "libvpx", FRAMES),
    ],
)
def test_chunks_from_anywhere_on_go_on_where_the_last_stopped(tmp_path, monkeypatch, name, codec, gop):
    path = write_sparse(tmp_path / name, codec, gop)
    timeline, expected, decoded = scan(path), pictures(path), counting(monkeypatch, "decode")
    numbers = np.cumsum(np.random.default_rng(0).integers(1, 4, FRAMES))
    numbers = np.append(numbers[(numbers > 200) & (numbers < FRAMES - 1)], FRAMES - 1)
    for start in range(0, len(numbers), 20):
        chunk = numbers[start : start + 21]
        found = reader.read(path, plan(timeline, timeline.shown_s[chunk]), fingerprint)
        assert (found.pictures, found.damaged_s) == ([expected[n] for n in chunk], [])
    assert len(decoded) < 1.1 * FRAMES
    assert reader.read(path, plan(timeline, timeline.shown_s[7:8]), fingerprint).pictures == expected[7:8]


def test_a_deleted_video_is_not_kept_open(tmp_path):
    def is_open():
        return any(str(path) in opened.path for opened in psutil.Process().open_files())

    path = write_sparse(tmp_path / "gone.mp4")
    reader.read(path, plan(scan(path), np.array([1.0])), fingerprint)
    assert is_open()
    path.unlink()
    bookmarks.drop_stale()
    assert not is_open()


@pytest.mark.slow
def test_many_workers_decode_each_frame_once_for_samples_and_once_for_r_frames(tmp_path, monkeypatch):
    pool, path = workers.Pool(background=False, processes=3), write_sparse(tmp_path / "one.mp4")
    for name, value in {"WORKERS": 3, "INDEXING": pool, "QUICK": pool}.items():
        monkeypatch.setattr(file, name, value)
    video, framing = file.VideoFile(path, scan(path)), Framing(centre_crop=False)
    times_s = video.timeline.shown_s[::5]

    async def everywhere(job):
        return await asyncio.gather(*(pool.run(job, 60, lane) for lane in range(3)))

    async def index():
        await everywhere(partial(exec, SPY))
        chunks = await asyncio.gather(*(video.samples(part, framing, None) for part in np.split(times_s, 10)))
        for part in np.split(times_s, 4):
            await video.jpegs(part, None)
        return chunks[-1][0][-1], sum(await everywhere(partial(eval, COUNT)))

    last, decoded = asyncio.run(index())
    assert 1.9 * FRAMES < decoded < 2.1 * FRAMES
    convert = partial(as_sample, display=video.timeline.display, framing=framing)
    (alone,) = reader.read(path, plan(video.timeline, times_s[-1:]), convert).pictures
    np.testing.assert_array_equal(last.pixels, alone.pixels)
