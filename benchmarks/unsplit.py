"""`unsplit.py ADDRESS DATA_DIR VIDEO_ID [SETTINGS]` prints `dig`'s boundaries before long takes are split.

No setting turns splitting off, so this runs the server's own indexing code, on the server's Python.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import tritonclient.grpc as triton

from digvideo.wire import Settings
from digvideo_server.indexing import Indexer
from digvideo_server.recipes import recipe_for
from digvideo_server.settings import LocalSettings
from digvideo_server.store.videos import Store, StoredVideo


def main(address, data_dir, video_id, settings=None):
    async def infer(model, inputs):
        pixels = inputs["pixels"]
        tensor = triton.InferInput("pixels", pixels.shape, "UINT8").set_data_from_numpy(pixels)
        return {"vector": (await asyncio.to_thread(stock.infer, model, [tensor])).as_numpy("vector")}

    profile = LocalSettings.read(settings and Path(settings)).profile()
    unsplit = dict.fromkeys(["split_drift", "split_longer_than_s", "shortlist_encoder"])
    recipe = recipe_for(Settings(), profile).index.model_copy(update=unsplit)
    stored = Store(Path(data_dir)).open(video_id)
    with triton.InferenceServerClient(address) as stock, tempfile.TemporaryDirectory() as folder:
        Path(folder, "indexes").mkdir()
        video = StoredVideo(stored.video, stored.file, Path(folder))
        print(*asyncio.run(Indexer(infer, video, recipe, lambda *_: None, profile).index()).edges_s[1:-1])


if __name__ == "__main__":
    main(*sys.argv[1:])
