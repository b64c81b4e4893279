"""Decoding beside a GPU. No machine has GPU 99, and as GPU None its sessions decode in software."""

import asyncio
from functools import partial

import numpy as np
import pytest
from clips import fingerprint, write_pan

from digvideo_server.media import cards, file, reader
from digvideo_server.media.picture import Framing
from digvideo_server.media.runs import plan
from digvideo_server.media.scan import scan
from digvideo_server.media.workers import Pool

FRAMING = Framing(centre_crop=True, one_pass=True, frame_pixels=80 * 48)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = write_pan(tmp_path_factory.mktemp("cards") / "pan.mp4", ticks=range(2400))
    return file.VideoFile(path, scan(path))


@pytest.fixture
def decode(video, monkeypatch):
    monkeypatch.setattr(file, "INDEXING", Pool(background=False, processes=1))
    monkeypatch.setattr(cards, "INDEXERS", 1)

    async def both(gpu):
        monkeypatch.setattr(file, "card", lambda _, card=cards.Card(gpu): card)  # noqa: B008
        times_s = video.timeline.shown_s[::13]
        (alone, _), (shared, decoders) = [await video.samples(times_s, FRAMING, one) for one in (None, 0)]
        np.testing.assert_array_equal([one.pixels for one in shared], [one.pixels for one in alone])
        assert [bytes(one.preview) for one in shared] == [bytes(one.preview) for one in alone]
        assert decoders.total() == len(times_s)
        return set(decoders)

    return lambda gpu: asyncio.run(both(gpu))


@pytest.mark.slow
def test_the_cores_take_what_the_sessions_have_no_room_for_and_the_pictures_are_the_same(decode):
    assert decode(None) == {cards.Decoder("hardware", "NVDEC"), cards.BUSY}


@pytest.mark.slow
def test_where_a_gpu_cannot_decode_software_does_and_says_why(decode):
    (declined,) = decode(99) - {cards.BUSY}
    assert (declined.kind, declined.reason.partition(":")[0]) == ("software", "the GPU declined")


def test_short_runs_share_no_packet(video):
    runs = plan(video.timeline, video.timeline.shown_s[::5], short=True)
    assert len(runs) == 12
    assert sum(len(run.packets_s) for run in runs) <= 2400


def test_a_gpus_decoder_serves_the_next_job_of_its_file_and_no_other(video, tmp_path, monkeypatch):
    def spy(part, *arguments, real=reader.open_video):
        opened.append(part.path)
        return real(part, None, *arguments[1:])

    def read(path, time_s):
        runs = plan(scan(path), np.array([time_s]))
        return reader.read_on_gpu(0, path, runs, fingerprint), partial(reader.read, path, runs, fingerprint)

    opened, other = [], write_pan(tmp_path / "other.mp4", top=0)
    monkeypatch.setattr(reader, "open_video", spy)
    results = [read(video.path, 40.0), read(video.path, 2.0), read(other, 1.0), read(video.path, 3.0)]
    assert opened == [video.path, other, video.path]
    assert all(decoded == in_software() for decoded, in_software in results)
