"""`unsplit.py ADDRESS DATA_DIR VIDEO_ID` prints `dig`'s boundaries before long takes are split.

No setting turns splitting off, so this runs the server's own indexing code, on the server's Python.
"""

import asyncio
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import tritonclient.grpc as triton

from digvideo.wire.paths import cache_dir
from digvideo_server.deploy.local import local_profile
from digvideo_server.deploy.settings_file import SettingsFile
from digvideo_server.indexing.track import load_or_make
from digvideo_server.library.videos import Store
from digvideo_server.models.served import Models
from digvideo_server.pipeline.methods import recipe_for


def main(address, data_dir, video_id):
    async def infer(model, inputs):
        pixels = inputs["pixels"]
        tensor = triton.InferInput("pixels", pixels.shape, "UINT8").set_data_from_numpy(pixels)
        return {"vector": (await asyncio.to_thread(stock.infer, model, [tensor])).as_numpy("vector")}

    profile = local_profile(SettingsFile.read(None, "local"))
    unsplit = dict.fromkeys(["split_drift", "split_longer_than_s", "shortlist_encoder"])
    track = recipe_for({}, profile).retrievers["scenes"].track.model_copy(update=unsplit)
    stored = Store(Path(data_dir)).open(video_id)
    with triton.InferenceServerClient(address) as stock, tempfile.TemporaryDirectory() as folder:
        Path(folder, "indexes").mkdir()
        video, models = replace(stored, folder=Path(folder)), Models(infer, profile, cache_dir())
        print(*asyncio.run(load_or_make(track, video, models, lambda *_: None)).edges_s[1:-1])


if __name__ == "__main__":
    main(*sys.argv[1:])
