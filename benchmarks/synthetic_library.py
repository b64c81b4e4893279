"""search.py's work on the server's Python.

    make REAL_STORE NEW_STORE HOURS    hour-long videos that have only tracks
    recall STORE QUERY...              how many of the exact ten nearest are the index's ten nearest

Each synthetic vector is a blend of two real ones with noise, and each line is made of real lines' words.
"""

import asyncio
import sys
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from digvideo.wire.paths import cache_dir
from digvideo.wire.replies import Line, Video
from digvideo_server.core.files import read_arrays
from digvideo_server.deploy.local import local_profile
from digvideo_server.deploy.settings_file import SettingsFile
from digvideo_server.indexing.catalogue import Catalogue, entries_of
from digvideo_server.indexing.lines import arrays_of
from digvideo_server.library.search_index import Sought
from digvideo_server.library.videos import Record, Store
from digvideo_server.method.passages import Passage
from digvideo_server.models.served import Models
from digvideo_server.pipeline.methods import searched_tracks

PER_HOUR = {"pictures": 500, "speech": 400, "text": 200}
PROFILE = local_profile(SettingsFile.read(None, "local"))
random = np.random.default_rng(0)


def tracks_in(store):
    """By kind: each track's name, entries and vectors."""
    found = {kind: [] for kind in PER_HOUR}
    catalogue = Catalogue(store, searched_tracks(PROFILE))
    for name, kind, _ in asyncio.run(catalogue.update(sorted(store.ids()), lambda *_: None)):
        arrays = read_arrays(store.folder(name.video_id) / "indexes" / name.key / "index.npz")
        if (track := entries_of(kind, arrays))[0]:
            found[kind].append((name, *track))
    return found


def blends(real, count):
    first, second = real[random.integers(len(real), size=(2, count))]
    noise = random.normal(size=first.shape) * real.std(axis=0) / 2
    mixed = first + random.uniform(0, 0.5, (count, 1)) * (second - first) + noise
    return (mixed / np.linalg.norm(mixed, axis=1, keepdims=True)).astype(np.float32)


def make(real, new, hours):
    store, tracks = Store(Path(new)), tracks_in(Store(Path(real)))
    for kind, count in PER_HOUR.items():
        vectors = np.concatenate([vectors for *_, vectors in tracks[kind]])
        texts = [(entry.text or "").split() for _, entries, _ in tracks[kind] for entry in entries]
        words, times_s = (
            np.array([word for text in texts for word in text], object),
            np.arange(count) * 3600 / count,
        )
        for number in range(int(hours)):
            (folder := store.folder(f"{number:032x}") / "indexes" / tracks[kind][0][0].key).mkdir(
                parents=True
            )
            if kind == "pictures":
                np.savez(folder / "index.npz", r_frames_s=times_s, r_frame_vectors=blends(vectors, count))
                continue
            said = (
                " ".join(random.choice(words, len(texts[n]))) for n in random.integers(len(texts), size=count)
            )
            lines = [Line(start_s=t, end_s=t + 8, text=text) for t, text in zip(times_s, said, strict=True)]
            passages = [Passage(kind, [line]) for line in lines]
            np.savez(folder / "index.npz", **arrays_of("en", lines, passages, blends(vectors, count)))
    for number in range(int(hours)):
        sizes = {"size_bytes": 0, "duration_s": 3600, "width": 1280, "height": 720}
        video = Video(video_id=f"{number:032x}", name=f"{number}.mp4", unreadable=[], **sizes)
        (store.folder(video.video_id) / "video.json").write_text(
            Record(video=video, reference=None).model_dump_json()
        )


def recall(folder, *queries):
    async def infer(model, inputs):
        return {"vector": session(model).run(None, inputs)[0]}

    session = cache(lambda model: onnxruntime.InferenceSession(models.folder(model) / "model.onnx"))
    store, models, shares = Store(Path(folder)), Models(infer, PROFILE, cache_dir()), []
    for kind, tracks in tracks_in(store).items():
        places = [(name.video_id, entry) for name, entries, _ in tracks for entry in entries]
        for vector in asyncio.run(
            models.embed_texts("siglip_text" if kind == "pictures" else "sentence", queries)
        ):
            exact = np.concatenate([vectors @ vector for *_, vectors in tracks]).argsort()[-10:]
            found = store.search_index.find([name for name, *_ in tracks], Sought(vector), 10)
            shares.append(len({places[n] for n in exact} & {(m.video_id, m.entry) for m in found}) / 10)
    print(np.mean(shares))


{"make": make, "recall": recall}[sys.argv[1]](*sys.argv[2:])
