"""A video in scenes, or in even parts, each with its r-frame."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from digvideo.wire.replies import Scene
from digvideo_server.core import telemetry
from digvideo_server.core.arrays import Floats, Tensors
from digvideo_server.core.failures import is_out_of_space
from digvideo_server.core.files import write_whole
from digvideo_server.indexing.job import Job
from digvideo_server.indexing.kept_samples import KeptSamples
from digvideo_server.indexing.sample_previews import Previews
from digvideo_server.library.locks import to_the_end
from digvideo_server.library.tracks import Piece, TrackFolder, spans_to_do
from digvideo_server.media.picture import Framing
from digvideo_server.media.workers import WORKERS
from digvideo_server.method import scenes

_PREVIEWS = "previews.zip"
_R_FRAMES_PER_CHUNK = 32
_LEAST_AT_ONCE, _MOST_AT_ONCE = 4 * WORKERS, 256  # r-frames, decoded before any is kept


@dataclass(frozen=True)
class Index:
    folder: TrackFolder
    r_frame_pixels: int
    edges_s: Floats
    r_frames_s: Floats
    r_frame_vectors: Floats  # in the image-text space; empty if the track has no encoder for that
    screens_s: Floats | None = None  # for each distinct screen, its frame and its start
    kept: KeptSamples | None = None

    def scenes(self) -> list[Scene]:
        rows = zip(self.edges_s[:-1], self.edges_s[1:], self.r_frames_s, strict=True)
        return [Scene(start_s=start_s, end_s=end_s, frame_s=frame_s) for start_s, end_s, frame_s in rows]

    def previews(self, scenes: Sequence[int]) -> dict[int, bytes]:
        """Only an r-frame that was a sample has one."""
        if not (path := self.folder.path / _PREVIEWS).exists():
            return {}
        with ZipFile(path) as archive:
            names = set(archive.namelist())
            return {scene: archive.read(f"{scene}.jpg") for scene in scenes if f"{scene}.jpg" in names}

    async def prepare(self) -> None:
        """Have every r-frame at hand."""
        scenes = np.arange(len(self.r_frames_s))
        if self.kept:
            scenes = scenes[~self.kept.has(self.r_frames_s, self.r_frame_pixels)]
        await self.r_frames(scenes.tolist())

    async def r_frames(self, scenes: Sequence[int]) -> list[bytes]:
        """Each r-frame is decoded when it is first needed, and then kept."""
        paths = [self.folder.path / f"{scene}.jpg" for scene in scenes]
        decoded: dict[Path, bytes] = {}
        if not all(path.exists() for path in paths):
            async with self.folder.lock():
                missing = {p: scene for p, scene in zip(paths, scenes, strict=True) if not p.exists()}
                names, times_s = list(missing), self.r_frames_s[list(missing.values())]
                for span in spans_to_do(len(missing), [], _LEAST_AT_ONCE, _MOST_AT_ONCE):
                    jpegs = await self.folder.video.file.jpegs(times_s[span], self.r_frame_pixels)
                    self.folder.video.check()
                    decoded |= (files := dict(zip(names[span.start : span.stop], jpegs, strict=True)))
                    await to_the_end(_keep, files)
        return [decoded.get(path) or path.read_bytes() for path in paths]


async def make_index(job: Job, edges_s: Floats, previews: Previews, with_vectors: bool) -> Tensors:
    """The arrays of an `Index` with these edges."""

    async def embed(span: range) -> Piece:
        if not len(samples_s):
            samples = await job.decode(r_frames_s[span], Framing(centre_crop=False))
            return {"vectors": await job.embed("siglip_image", samples)}
        own_edges_s = edges_s[span.start : span.stop + 1]
        pixels = await previews.of_scenes(samples_s, own_edges_s, r_frames_s[span])
        return {"vectors": await job.models.embed_pictures("siglip_image", pixels)}

    r_frames_s = scenes.r_frames(job.file.timeline.shown_s, edges_s, samples_s := previews.times_s())
    vectors = np.empty((len(r_frames_s), 0))
    if with_vectors:
        pieces = await job.in_pieces("r-frames", embed, len(r_frames_s), 2, _R_FRAMES_PER_CHUNK)
        vectors = np.concatenate([piece["vectors"] for piece, _ in pieces])
    return {"edges_s": edges_s, "r_frames_s": r_frames_s, "r_frame_vectors": vectors}


async def archive_previews(folder: TrackFolder, previews: Previews, r_frames_s: Floats) -> None:
    await previews.archive(folder.path / _PREVIEWS, {f"{scene}.jpg": t for scene, t in enumerate(r_frames_s)})


def _keep(files: Mapping[Path, bytes]) -> None:
    try:
        for path, content in files.items():
            write_whole(path, content)
    except OSError as error:
        if not is_out_of_space(error):
            raise
        telemetry.log("the disk is full, so r-frames will be decoded again", logging.WARNING)
