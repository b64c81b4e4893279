"""The track of chapters. A summary is the video's own words or, where it has none, a caption."""

from functools import partial
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import Self

import numpy as np

from digvideo.wire.replies import Chapter, Chapters
from digvideo_server.core.arrays import Floats, Tensors
from digvideo_server.indexing.index import Index
from digvideo_server.indexing.job import Job
from digvideo_server.indexing.lines import Lines
from digvideo_server.indexing.screen_text import TextTrack
from digvideo_server.indexing.speech import SpeechTrack
from digvideo_server.indexing.track import Track, needed
from digvideo_server.library.tracks import TrackFolder
from digvideo_server.method import chapters, passages, wording
from digvideo_server.models import reader
from digvideo_server.models.chat import Picture, prompt
from digvideo_server.models.remote.endpoint import Endpoint
from digvideo_server.models.sentences import write_sentences
from digvideo_server.models.weights import Weights

_CAPTION_TOKENS = 48
_OWN_WORDS = 0.2  # of a title, which must be said in its chapter


class ChapterTrack(Track[Chapters]):
    text: TextTrack
    speech: SpeechTrack
    captioner: Weights | Endpoint
    reader: Weights | None  # or else the captioner reads

    def modules(self) -> list[ModuleType]:
        return [chapters, *self.text.scenes.modules(), *self.text.modules(), *self.speech.modules()]

    def of(self, folder: Path) -> Self:
        return self.model_copy(update={"speech": self.speech.of(folder)})

    async def make(self, job: Job) -> Tensors:
        index, text, speech = (
            await needed(self.text.scenes, job),
            await needed(self.text, job),
            await needed(self.speech, job),
        )
        said = passages.sentences(speech.lines)
        edges_s = chapters.chapter_edges(index.edges_s, _vectors(index, text, speech))
        # A chapter does not start in the middle of a sentence.
        edges_s[1:-1] = [next((s.start_s for s in said if s.start_s < t < s.end_s), t) for t in edges_s[1:-1]]
        spans_s = list(pairwise(np.unique(edges_s).tolist()))
        parts = [
            [line.text for line in said if start_s <= line.start_s < end_s] for start_s, end_s in spans_s
        ]
        found, typical = list[Chapter](), chapters.typical(parts)
        for number, (start_s, end_s) in enumerate(spans_s):
            job.report("chapters", number, len(spans_s))
            heading, below = chapters.heading(text.lines, " ".join(parts[number]), start_s, end_s)
            summary = below if (place := typical[number]) is None else parts[number][place]
            summary = summary or await self._caption(job, index, text, start_s, end_s)
            title = (
                heading
                or await self._title(job, parts[number])
                or wording.first_clause(summary)
                or f"Part {number + 1}"
            )
            found.append(Chapter(start_s=start_s, end_s=end_s, title=title, summary=summary))
        return {"chapters": np.array(Chapters(chapters=found).model_dump_json().encode())}

    def open(self, folder: TrackFolder, arrays: Tensors) -> Chapters:
        return Chapters.model_validate_json(bytes(arrays["chapters"]))

    async def _title(self, job: Job, said: list[str]) -> str:
        if not said or (self.reader and not reader.can_read(" ".join(said))):
            return ""
        title = await reader.title(job.models.reader(job.folder.video.video.video_id), said)
        return title if wording.share_in(title, " ".join(said)) >= _OWN_WORDS else ""

    async def _caption(self, job: Job, index: Index, text: Lines, start_s: float, end_s: float) -> str:
        """Of the scene that is most like the others."""
        weights = np.diff(index.edges_s.clip(start_s, end_s))
        scene = int(np.argmax(index.r_frame_vectors @ (weights @ index.r_frame_vectors) * (weights > 0)))
        asked = prompt("caption", list(map(Picture, await index.r_frames([scene]))))
        shown = " ".join(line.text for line in text.lines if line.start_s < end_s and start_s < line.end_s)
        chat = job.models.answerer(job.folder.video.video.video_id)
        return await write_sentences(
            chat, asked, _CAPTION_TOKENS, 1, partial(wording.is_backed, evidence=shown, wholly=False)
        )


def _vectors(index: Index, *tracks: Lines) -> Floats:
    """What is seen, written and said counts equally."""
    kinds = [(np.column_stack([index.edges_s[:-1], index.edges_s[1:]]), index.r_frame_vectors)]
    kinds += [(np.array([(p.start_s, p.end_s) for p in t.passages]), t.vectors) for t in tracks if t.passages]
    return np.hstack([chapters.over_scenes(index.edges_s, *kind) for kind in kinds])
