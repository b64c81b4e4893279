"""The evidence for a question that names its moment, from those seconds and from no index.

It is found the same way in a video that has its tracks, so that no answer depends on which are made.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from digvideo_server.core.concurrency import task_group
from digvideo_server.core.telemetry import timed
from digvideo_server.indexing.job import Job
from digvideo_server.indexing.lines import Lines
from digvideo_server.indexing.scenes import SceneTrack
from digvideo_server.indexing.screen_text import TextTrack
from digvideo_server.indexing.speech import SpeechTrack
from digvideo_server.indexing.track import Track, origin_of
from digvideo_server.library.tracks import TrackFolder
from digvideo_server.method.moments import AROUND_S
from digvideo_server.pipeline.line_retriever import LineRetriever
from digvideo_server.pipeline.recipe import Found, Inquiry

_SEEN_S = AROUND_S + 1  # a cut shows only with samples beyond it


@dataclass(frozen=True)
class Excerpt:
    scenes: SceneTrack
    lines: Mapping[str, SpeechTrack | TextTrack]

    async def __call__(self, inquiry: Inquiry) -> Found:
        if inquiry.clues.outside:
            return {}
        with timed("index"):
            async with task_group() as group:
                cuts = group.create_task(self._cuts_s(inquiry))
                near = {name: group.create_task(_near(inquiry, track)) for name, track in self.lines.items()}
        hits = {
            name: await LineRetriever(track).retrieve(inquiry, near[name].result())
            for name, track in self.lines.items()
        }
        return cast(Found, {"cuts_s": cuts.result()} | hits)

    async def _cuts_s(self, inquiry: Inquiry) -> list[float]:
        """Only an instant is widened, and so only an instant needs them."""
        job, instants_s = _job(inquiry, self.scenes), [a for a, b in inquiry.clues.spans_s if a == b]
        return sorted({cut_s for t in instants_s for cut_s in await self.scenes.cuts_near(job, t, _SEEN_S)})


async def _near(inquiry: Inquiry, track: SpeechTrack | TextTrack) -> Lines:
    track = track.of(inquiry.video.folder)
    return await track.near(_job(inquiry, track), inquiry.clues.spans_s)


def _job(inquiry: Inquiry, track: Track[Any]) -> Job:
    return Job(TrackFolder(inquiry.video, origin_of(track)), inquiry.models, inquiry.report)
