"""The track of speech: the video's subtitles or, with none, what Whisper hears."""

import asyncio
import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Self

import langcodes
import numpy as np
from numpy.typing import NDArray
from pydantic import field_serializer

from digvideo.wire.replies import Line, Transcript
from digvideo_server.core.arrays import Floats, Tensors
from digvideo_server.core.files import drafting
from digvideo_server.indexing.job import Job
from digvideo_server.indexing.lines import Lines, lines_now, make_lines, open_lines
from digvideo_server.indexing.track import Track
from digvideo_server.library import subtitles
from digvideo_server.library.tracks import Piece, TrackFolder
from digvideo_server.media import side_streams
from digvideo_server.media.side_streams import RATE
from digvideo_server.method import passages
from digvideo_server.method.times import Span, meets
from digvideo_server.models.recognition import Heard, hear
from digvideo_server.models.weights import Weights

_BLOCK = 600 * RATE  # samples in memory at once
_CONTEXT_S, _ROUNDING_S = 8, 0.01  # around a time that a question names


class SpeechTrack(Track[Lines]):
    english_speech: Weights
    other_speech: Weights
    sentence: Weights
    votes: int = 3  # the windows with a voice that decide the language
    form: int = 2  # raise it when its arrays change
    sent: bytes = b""  # the subtitles that a client has sent

    @field_serializer("sent")
    def _digest(self, sent: bytes) -> str:
        return hashlib.sha256(sent).hexdigest() if sent else ""

    def modules(self) -> list[ModuleType]:
        return [passages, side_streams]

    def of(self, folder: Path) -> Self:
        return self.model_copy(update={"sent": subtitles.load(folder)})

    async def make(self, job: Job) -> Tensors:
        language, heard = await self._heard(job, [(0, math.inf)])
        arrays = await make_lines(job, language if heard.lines else None, heard.lines, _passages(heard))
        return arrays | {"heard": np.array(heard.model_dump_json().encode())}

    def open(self, folder: TrackFolder, arrays: Tensors) -> Lines:
        return open_lines(arrays)

    async def near(self, job: Job, spans_s: Sequence[Span]) -> Lines:
        """Whisper hears only the windows at these times. They are the whole track's, so the lines are too."""
        async with job.folder.lock():
            if arrays := job.folder.load():
                heard = Heard.model_validate_json(bytes(arrays["heard"]))
            else:
                _, heard = await self._heard(job, spans_s)
        lines, translations = (
            [line for line in lines if meets(line.start_s, line.end_s, spans_s, _CONTEXT_S)]
            for lines in (heard.lines, heard.translations)
        )
        return await lines_now(job, lines, _passages(Heard(lines=lines, translations=translations)))

    async def _heard(self, job: Job, spans_s: Sequence[Span]) -> tuple[str | None, Heard]:
        """The language, and at least the lines near these times."""
        sound = await _Sound.of(job)
        spoken = await self._language(job, sound)
        if written := await self._subtitles(job, spoken):
            return _code(written.language) or spoken, Heard(lines=written.lines)
        return spoken, await _listen(job, sound, spoken, spans_s) if spoken else Heard()

    async def _language(self, job: Job, sound: "_Sound") -> str | None:
        """One for the whole video: window by window, an accent would pass for another language."""

        async def vote(_: range) -> Piece:
            windows = np.random.default_rng(0).permutation(sound.audible).tolist()
            for weights in "english_speech", "other_speech":
                chances, voiced = Counter[str](), []
                for window in windows:
                    if languages := (await hear(job.models.infer, weights, sound.window(window))).languages:
                        chances.update(languages)
                        voiced.append(window)
                    if len(voiced) == self.votes:
                        break
                windows = voiced
                if (language := max(chances, key=chances.__getitem__, default="")) in ("", "en"):
                    break
            return {"language": language}

        pieces = await job.in_pieces("language", vote, min(len(sound.audible), 1), 1, 1)
        return next((piece["language"] or None for piece, _ in pieces), None)

    async def _subtitles(self, job: Job, spoken: str | None) -> Transcript | None:
        """Of several, the one in the language that is spoken."""
        if files := subtitles.parse(self.sent):
            return min(files, key=lambda file: _code(file.language) != spoken)
        languages = await job.file.subtitle_languages()
        for number in sorted(range(len(languages)), key=lambda n: _code(languages[n]) != spoken):
            if lines := await job.file.subtitles(number):
                return Transcript(language=languages[number], lines=lines)
        return None


class _Sound:
    """It stays in a file, because an hour takes 115 MB."""

    def __init__(self, path: Path) -> None:
        self._path, starts = path, range(0, path.stat().st_size // 2, _BLOCK)
        blocks = (self._samples(start, _BLOCK).astype(np.float32) for start in starts)
        loudness = np.concatenate([np.zeros(0), *(passages.loudness_of(block, RATE) for block in blocks)])
        self.edges_s: Floats = passages.windows_s(loudness) if len(loudness) else np.zeros(1)
        self.audible = [n for n in range(len(self.edges_s) - 1) if self.window(n).any()]

    @classmethod
    async def of(cls, job: Job) -> Self:
        if not (path := job.folder.scratch("sound")).exists():
            with drafting(path) as draft:
                await job.file.write_sound(draft)
                job.folder.video.check()
        return await asyncio.to_thread(cls, path)

    def window(self, number: int) -> NDArray[np.int16]:
        start, end = np.round(self.edges_s[number : number + 2] * RATE).astype(int)
        return self._samples(start, end - start)

    def _samples(self, start: int, count: int) -> NDArray[np.int16]:
        return np.fromfile(self._path, np.int16, count, offset=2 * start)


async def _listen(job: Job, sound: _Sound, language: str, spans_s: Sequence[Span]) -> Heard:
    def is_wanted(span: range) -> bool:
        window = sound.audible[span.start]
        return meets(sound.edges_s[window], sound.edges_s[window + 1], spans_s, _CONTEXT_S + _ROUNDING_S)

    hear_window = partial(_hear, job, sound, language)
    pieces = await job.in_pieces("speech", hear_window, len(sound.audible), 1, 1, is_wanted)
    windows = [Heard.model_validate_json(piece["heard"]) for piece, _ in pieces]
    lines, translations = (
        [line for w in windows for line in getattr(w, name)] for name in ("lines", "translations")
    )
    return Heard(lines=lines, translations=translations)


async def _hear(job: Job, sound: _Sound, language: str, span: range) -> Piece:
    def moved(lines: list[Line]) -> list[Line]:
        spans_s = np.round([[line.start_s, line.end_s] + sound.edges_s[window] for line in lines], 2)
        return [Line(start_s=a, end_s=b, text=line.text) for (a, b), line in zip(spans_s, lines, strict=True)]

    window, weights = sound.audible[span.start], "english_speech" if language == "en" else "other_speech"
    heard = await hear(job.models.infer, weights, sound.window(window), language)
    return {
        "heard": Heard(lines=moved(heard.lines), translations=moved(heard.translations)).model_dump_json()
    }


def _passages(heard: Heard) -> list[passages.Passage]:
    return passages.spoken_passages(heard.lines) + passages.spoken_passages(heard.translations, True)


def _code(tag: str | None) -> str | None:
    """As Whisper writes it: "fr" for "fre", "fra" and "fr-CA"."""
    with suppress(ValueError):
        if (language := langcodes.Language.get(tag or "und")).is_valid():
            return language.language
    return None
