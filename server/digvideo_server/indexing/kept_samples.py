"""Every sample of a video as the frame that an LMM would get, so that a question need not decode it."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from digvideo_server.core.arrays import Floats, Indices, Mask, Tensors
from digvideo_server.core.files import opened
from digvideo_server.indexing.sample_previews import Previews
from digvideo_server.library.tracks import TrackFolder

_FILE = "samples.jpegs"  # end to end


@dataclass(frozen=True)
class KeptSamples:
    path: Path
    pixels: int
    times_s: Floats
    edges: Indices  # of their bytes

    def has(self, times_s: Floats, pixels: int) -> Mask:
        return np.isin(times_s, self.times_s) & (pixels == self.pixels)

    def among(self, times_s: Floats, pixels: int) -> dict[float, bytes]:
        """Those of these frames that are kept at this size."""
        places = np.searchsorted(self.times_s, times_s[self.has(times_s, pixels)])
        with opened(self.path) as file:
            return {
                self.times_s[n]: os.pread(file, self.edges[n + 1] - self.edges[n], self.edges[n])
                for n in places
            }


async def keep(folder: TrackFolder, previews: Previews) -> Tensors:
    return {"kept_s": previews.times_s(), "kept_edges": await previews.join(folder.path / _FILE)}


def taken_from(arrays: Tensors, folder: TrackFolder, pixels: int) -> KeptSamples:
    return KeptSamples(folder.path / _FILE, pixels, arrays.pop("kept_s"), arrays.pop("kept_edges"))
