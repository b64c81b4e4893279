"""What an LMM is shown of a video: r-frames from its index, and other frames from the decoder."""

import asyncio
from dataclasses import dataclass

import numpy as np

from digvideo_server.arrays import Floats
from digvideo_server.glance import Glance
from digvideo_server.store.indexes import Index, IndexFolder
from digvideo_server.video.file import VideoFile


@dataclass(frozen=True)
class Pictures:
    """Each is asked for with the scale at which the LMM will encode it: 1, or less for a glance."""

    file: VideoFile
    indexed: tuple[IndexFolder, Index] | None = None

    async def at(self, times_s: Floats, scales: Floats, pixels: int | None = None) -> list[bytes]:
        """With no `pixels`, all must be r-frames, which come at the index's size."""
        jpegs = await self._stored(times_s, times_s[scales < 1], pixels)
        others_s = [time_s for time_s in times_s if time_s not in jpegs]
        jpegs |= zip(others_s, await self.file.jpegs(np.array(others_s), pixels), strict=True)
        return [
            Glance(jpegs[time_s], scale) if scale < 1 else jpegs[time_s]
            for time_s, scale in zip(times_s, scales.tolist(), strict=True)
        ]

    async def _stored(self, times_s: Floats, glances_s: Floats, pixels: int | None) -> dict[float, bytes]:
        if not self.indexed or pixels not in (None, self.indexed[0].recipe.r_frame_pixels):
            return {}
        folder, index = self.indexed
        wanted, glanced = (
            np.flatnonzero(np.isin(index.r_frames_s, t)).tolist() for t in (times_s, glances_s)
        )
        # For a glance a preview will do, which saves decoding.
        jpegs = await asyncio.to_thread(folder.previews, glanced) if glanced else {}
        scenes = [scene for scene in wanted if scene not in jpegs]
        jpegs |= zip(scenes, await folder.r_frames(index, scenes), strict=True)
        return {index.r_frames_s[scene]: jpeg for scene, jpeg in jpegs.items()}
