"""Frames as pictures for a chat model: from the index if it has them, or else from the decoder."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from digvideo_server.core.arrays import Floats
from digvideo_server.indexing.index import Index
from digvideo_server.media.file import VideoFile
from digvideo_server.models.chat import ChatModel, Detail, Picture


@dataclass
class FrameLoader:
    file: VideoFile
    index: Index | None = None

    async def load(
        self, chat: ChatModel, times_s: Floats, details: Sequence[Detail] | None, pixels: int
    ) -> list[Picture]:
        details = details or ["full" for _ in times_s]
        pairs = list(zip(times_s, details, strict=True))
        small_s = [time_s for time_s, detail in pairs if detail != "full" and chat.takes_previews]
        kept = self.index and self.index.kept
        jpegs = await asyncio.to_thread(kept.among, times_s, pixels) if kept else {}
        jpegs |= await self._stored(np.setdiff1d(times_s, list(jpegs)), small_s, pixels)
        others_s = [time_s for time_s in times_s if time_s not in jpegs]
        jpegs |= zip(others_s, await self.file.jpegs(np.array(others_s), pixels), strict=True)
        return [Picture(jpegs[time_s], detail, time_s) for time_s, detail in pairs]

    async def _stored(self, times_s: Floats, small_s: list[float], pixels: int) -> dict[float, bytes]:
        if not (index := self.index) or pixels != index.r_frame_pixels:
            return {}
        wanted = np.flatnonzero(np.isin(index.r_frames_s, times_s)).tolist()
        small = [scene for scene in wanted if index.r_frames_s[scene] in small_s]
        jpegs = await asyncio.to_thread(index.previews, small) if small else {}
        scenes = [scene for scene in wanted if scene not in jpegs]
        jpegs |= zip(scenes, await index.r_frames(scenes), strict=True)
        return {index.r_frames_s[scene]: jpeg for scene, jpeg in jpegs.items()}
