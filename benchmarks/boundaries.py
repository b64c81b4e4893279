"""How well `dig` finds the baseline's boundaries, before long takes are split."""

import asyncio
import tempfile
from pathlib import Path

import tritonclient.grpc as triton

from digvideo.wire import Settings
from digvideo_server.indexing import Indexer
from digvideo_server.recipes import recipe_for
from digvideo_server.settings import LocalSettings
from digvideo_server.store.videos import Store, StoredVideo
from harness import truth_of

TOLERANCE_S = 1


def unsplit_boundaries(bench, path, settings):
    """The server's own indexing code and encoder, run from here because no setting turns splitting off."""

    async def infer(model, inputs):
        pixels = inputs["pixels"]
        tensor = triton.InferInput("pixels", pixels.shape, "UINT8").set_data_from_numpy(pixels)
        return {"vector": (await asyncio.to_thread(stock.infer, model, [tensor])).as_numpy("vector")}

    recipe = recipe_for(Settings(), profile := LocalSettings.read(settings).profile()).index
    recipe = recipe.model_copy(
        update=dict.fromkeys(["split_drift", "split_longer_than_s", "shortlist_encoder"])
    )
    stored = Store(bench.data_dir).open(bench.client.upload(path).video_id)
    with triton.InferenceServerClient(bench.address) as stock, tempfile.TemporaryDirectory() as folder:
        Path(folder, "indexes").mkdir()
        indexer = Indexer(
            infer, StoredVideo(stored.video, stored.file, Path(folder)), recipe, lambda *_: None, profile
        )
        return LOOP.run(indexer.index()).edges_s[1:-1]


LOOP = asyncio.Runner()  # one for all calls, because the decode workers' pool keeps to its loop


def matched(found_s, wanted_s):
    """How many pair off, one to one."""
    left, count = sorted(wanted_s), 0
    for time_s in found_s:
        if near := [other for other in left if abs(other - time_s) <= TOLERANCE_S]:
            left.remove(near[0])
            count += 1
    return count


def describe_boundaries(bench, path, baseline_scenes, settings=None):
    found_s, joins_s = unsplit_boundaries(bench, path, settings), truth_of(path)["joins_s"]
    wanted_s = [scene.start_s for scene in baseline_scenes[1:]]
    f1 = 2 * matched(found_s, wanted_s) / (len(found_s) + len(wanted_s))
    return f"  boundary F1 {f1:.3f}; {matched(found_s, joins_s)} of {len(joins_s)} joins found"
