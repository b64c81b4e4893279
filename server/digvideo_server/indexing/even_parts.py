"""The track that stands in for scenes in the baselines: so many equal parts, or so many a second."""

from types import ModuleType

from digvideo_server.core.arrays import Tensors
from digvideo_server.indexing.index import Index, make_index
from digvideo_server.indexing.job import Job
from digvideo_server.indexing.sample_previews import Previews
from digvideo_server.indexing.track import Track
from digvideo_server.library.tracks import TrackFolder
from digvideo_server.media import picture
from digvideo_server.method import sample
from digvideo_server.method.baselines import even_edges
from digvideo_server.models.weights import Weights


class EvenParts(Track[Index]):
    count: int | None = None
    fps: float | None = None
    shortlist_encoder: Weights | None
    r_frame_pixels: int

    def modules(self) -> list[ModuleType]:
        return [picture, sample]

    async def make(self, job: Job) -> Tensors:
        edges_s = even_edges(job.file.timeline.shown_s, job.file.timeline.duration_s, self.count, self.fps)
        return await make_index(job, edges_s, Previews(), with_vectors=bool(self.shortlist_encoder))

    def open(self, folder: TrackFolder, arrays: Tensors) -> Index:
        return Index(folder, self.r_frame_pixels, **arrays, kept=None)
