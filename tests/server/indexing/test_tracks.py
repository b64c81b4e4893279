"""Tracks made with the real encoders, where a test must change a constant or inject a fault."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from digvideo import ServerError
from digvideo_server.indexing import job, scenes
from digvideo_server.indexing.track import load_or_make
from digvideo_server.media.workers import Pool
from digvideo_server.pipeline.frame_loader import FrameLoader
from digvideo_server.pipeline.methods import recipe_for


@pytest.fixture(autouse=True)
def _own_decoders(monkeypatch):
    """A pool belongs to the first event loop that waits for it."""
    pool = Pool(background=True)
    for module in "media.file", "indexing.sample_previews":
        monkeypatch.setattr(f"digvideo_server.{module}.INDEXING", pool)


def make(method, video, folder, models, report=lambda *_: None, **fields):
    (folder / "indexes").mkdir(parents=True, exist_ok=True)
    track = recipe_for({"method": method}, models.profile).retrievers["scenes"].track
    return load_or_make(track.model_copy(update=fields), replace(video, folder=folder), models, report)


def test_a_cut_where_two_chunks_meet_is_found(stored, models_with, make_video, tmp_path, monkeypatch):
    # With 8 samples to a chunk, chunks meet at 4, 8 and 12 s: on the sample after a cut, or the one before.
    video = stored(make_video(("rocket", 4), ("coffee", 4.2), ("brick", 3.5), ("chelsea", 4)))

    async def edges_with_chunks_of(samples):
        monkeypatch.setattr(scenes, "CHUNK_SAMPLES", samples)
        return (await make("dig", video, tmp_path / str(samples), models_with())).edges_s.tolist()

    async def index_all_ways():
        return [await edges_with_chunks_of(samples) for samples in (8, 16, 96)]

    assert asyncio.run(index_all_ways()) == [[0, 3.8, 8.3, 11.8, 15.7]] * 3


@pytest.mark.parametrize(("method", "count"), [("dig", 2), ("paper", 1)])
def test_a_long_take_is_split_by_dig_and_not_by_the_paper(
    stored, models_with, make_video, tmp_path, method, count
):
    video = stored(make_video(("astronaut", 32), fps=2))
    # The paper's own encoder takes ten times as long.
    index = asyncio.run(make(method, video, tmp_path, models_with(), encoder_model="dinov2"))
    assert len(index.r_frames_s) == count


@pytest.mark.parametrize("method", ["dig", "aks"])
def test_tries_that_fail_at_every_stage_give_the_index_of_one_that_does_not(
    stored, models_with, infer, make_video, tmp_path, monkeypatch, method
):
    path = make_video(*[(name, 2) for name in ("rocket", "coffee", "brick", "chelsea", "grass", "coins")] * 2)
    video, embedded = stored(path), Counter()
    monkeypatch.setattr(job, "CHUNKS_IN_FLIGHT", 1)

    async def index(name, pieces):
        async def counted(model, inputs):
            embedded[name, model] += len(inputs["pixels"])
            return await infer(model, inputs)

        def report(*_):
            if not next(allowed, False):
                raise ServerError("it was interrupted")

        allowed = iter([True] * pieces)
        made = await make(method, video, tmp_path / name, models_with(counted), report)
        return [array.tolist() for array in (made.edges_s, made.r_frames_s, made.r_frame_vectors)]

    async def in_tries():
        for tries in range(1, 30):
            with suppress(ServerError):
                return await index("in tries", pieces=1), tries
        pytest.fail("it never finished")

    resumed, tries = asyncio.run(in_tries())
    assert resumed == asyncio.run(index("at once", pieces=99))
    assert tries > 6
    assert embedded["in tries", "siglip_image"] == embedded["at once", "siglip_image"]
    assert embedded["in tries", "dinov2"] <= embedded["at once", "dinov2"] + tries  # chunks share their ends


def test_kept_samples_are_not_decoded_again_and_are_what_decoding_gives(
    stored, models_with, make_video, tmp_path
):
    async def jpegs(times_s, pixels):
        decoded.extend(times_s)
        return await video.file.jpegs(times_s, pixels)

    async def load(pixels):
        loader = FrameLoader(
            SimpleNamespace(jpegs=jpegs), await make("dig", video, tmp_path, models, frame_pixels=9000)
        )
        pictures = await loader.load(models.chat("lmm", ""), times_s, None, pixels)
        assert [picture.jpeg for picture in pictures] == await video.file.jpegs(times_s, pixels)

    video, models = stored(make_video(("rocket", 2), ("coffee", 2))), models_with()
    times_s, decoded = np.array([0, 0.7, 2.5, 3.5]), []
    asyncio.run(load(9000))
    assert decoded == [0.7]
    asyncio.run(load(8000))
    assert decoded == [0.7, *times_s]
