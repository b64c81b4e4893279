"""Whisper on CTranslate2, for up to 30 s of sound at a time."""

import re
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.audio import pad_or_trim
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.vad import VadOptions, get_speech_timestamps

from digvideo.wire.replies import Line
from digvideo_server.core.arrays import Floats
from digvideo_server.core.batcher import Batcher
from digvideo_server.media.side_streams import RATE
from digvideo_server.models.recognition import Heard

_VOICE = VadOptions(min_speech_duration_ms=200, min_silence_duration_ms=500, speech_pad_ms=200)
_LEAST_VOICE_S = 1  # that is worth another pass, where Whisper stopped short of it
_MOST_TOKENS = 440  # of the model's 448; Devanagari takes 15 a second
_LOOPS_FROM = 2.4  # how far a line compresses
_STUTTER = re.compile(r"(\D{1,4})\1{4}.*")  # from which the rest of a line is noise
_GRUNTS = re.compile(
    r"(?:\W|\b(?:h*m+|u+h*|u+m+|a+h+|o+h+|(?:ha)+|huh)\b|[\[(][^\])]*[\])])*+", re.IGNORECASE
)
_NO_SPEECH, _UNSURE = 0.6, -1.0  # a probability, and a mean logprob
_SEARCH = {
    "no_repeat_ngram_size": 16,
    "max_length": 2 * _MOST_TOKENS,  # CTranslate2 halves it
    "return_scores": True,
    "return_no_speech_prob": True,
}
_BEAMS_AT_ONCE = 16  # each takes 55 MB of a GPU for the small model's view of the sound


class Whisper:
    """Each window on a core of its own."""

    def __init__(self, model: WhisperModel) -> None:
        self._whisper = model

    def languages(self, sound: Floats) -> Heard:
        if not len(voices_s := _voices_s(sound)):
            return Heard()
        chances = self._detect(self._encode(self._features(sound, voices_s[0, 0], voices_s[-1, 1])))
        voiced_s = float(np.diff(voices_s).sum())
        return Heard(languages={token.strip("<|>"): chance * voiced_s for token, chance in chances})

    def hear(self, sound: Floats, language: str) -> Heard:
        """Only where there is a voice: to silence and music, Whisper makes words up."""
        if not len(voices_s := _voices_s(sound)):
            return Heard()
        to_s = voices_s[-1, 1]
        encoded_from = cache(lambda from_s: self._encode(self._features(sound, from_s, to_s)))

        def lines_of(task: str) -> list[Line]:
            lines, from_s = list[Line](), voices_s[0, 0]
            while more := list(self._lines(encoded_from(from_s), language, task, from_s, to_s)):
                lines += more
                if _voiced_s(voices_s, from_s := more[-1].end_s, to_s) < _LEAST_VOICE_S:
                    break
            return _on_voices(lines, voices_s)

        return Heard(
            lines=lines_of("transcribe"), translations=[] if language == "en" else lines_of("translate")
        )

    def _features(self, sound: Floats, from_s: float, to_s: float) -> Floats:
        features = self._whisper.feature_extractor(sound[round(from_s * RATE) : round(to_s * RATE)])
        return np.asarray(pad_or_trim(features[..., :-1]))

    def _encode(self, features: Floats) -> Any:
        return self._whisper.encode(features)

    def _detect(self, encoded: Any) -> Any:
        return self._whisper.model.detect_language(encoded)[0]

    def _generate(self, encoded: Any, prompt: list[int], beams: int) -> Any:
        return self._whisper.model.generate(encoded, [prompt], beam_size=beams, **_SEARCH)[0]

    def _lines(self, encoded: Any, language: str, task: str, from_s: float, to_s: float) -> Iterator[Line]:
        tokenizer = Tokenizer(self._whisper.hf_tokenizer, True, task, language)
        beams = 1 if language == "en" else 3  # elsewhere the likeliest token often starts a loop
        result = self._generate(encoded, tokenizer.sot_sequence, beams)
        if result.no_speech_prob > _NO_SPEECH and result.scores[0] < _UNSURE:
            return
        start_s, words, zero = from_s, list[int](), tokenizer.timestamp_begin
        tokens = result.sequences_ids[0]
        # A last line that is left open lasts to the end; but if the tokens ran out, the next pass has it.
        has_run_out = len(tokens) >= _MOST_TOKENS - 1 and sum(token >= zero for token in tokens) > 1
        for token in tokens if has_run_out else [*tokens, zero + 1500]:
            if token < zero:
                words.append(token)
                continue
            time_s = min(from_s + (token - zero) * self._whisper.time_precision, to_s)
            if (text := tokenizer.decode(words).strip()) and time_s > start_s:
                yield Line(start_s=start_s, end_s=time_s, text=text)
            start_s, words = time_s, []


class BatchedWhisper(Whisper):
    """For a GPU: the windows of all videos together. Each pass encodes its sound again, which is cheap."""

    def __init__(self, model: WhisperModel) -> None:
        super().__init__(model)
        self._batcher = Batcher(self._run, lambda beams: _BEAMS_AT_ONCE // (beams or 1))

    def _encode(self, features: Floats) -> Floats:
        return features

    def _detect(self, encoded: Floats) -> Any:
        return self._batcher(0, [(encoded, [])])[0]

    def _generate(self, encoded: Floats, prompt: list[int], beams: int) -> Any:
        return self._batcher(beams, [(encoded, prompt)])[0]

    def _run(self, beams: int, windows: list[tuple[Floats, list[int]]]) -> Any:
        """With no beams, it tells their languages."""
        features, prompts = zip(*windows, strict=True)
        encoded, model = self._whisper.encode(np.array(features)), self._whisper.model
        return (
            model.generate(encoded, prompts, beam_size=beams, **_SEARCH)
            if beams
            else model.detect_language(encoded)
        )


def on_cores(folder: Path, cores: int) -> Whisper:
    return Whisper(WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=1, num_workers=cores))


def on_gpu(folder: Path, gpu: int) -> Whisper:
    return BatchedWhisper(WhisperModel(str(folder), "cuda", gpu, compute_type="float16"))


def _voices_s(sound: Floats) -> Floats:
    """Rows of start and end."""
    return np.array(
        [[one["start"] / RATE, one["end"] / RATE] for one in get_speech_timestamps(sound, _VOICE)]
    )


def _voiced_s(voices_s: Floats, from_s: float, to_s: float) -> float:
    return float(np.diff(voices_s.clip(from_s, to_s)).sum())


def _on_voices(lines: list[Line], voices_s: Floats) -> list[Line]:
    """Each cut to its voice, and without the loops."""
    kept = []
    for text, (line, *_) in groupby(lines, lambda line: line.text):
        within_s = voices_s.clip(line.start_s, line.end_s)
        within_s = within_s[np.diff(within_s)[:, 0] > 0.25]
        if _GRUNTS.fullmatch(text := _STUTTER.sub("", text).strip()):
            continue
        letters = bytes(ord(letter) % 256 for letter in text)  # UTF-8 would make some scripts look repetitive
        if len(within_s) and len(letters) < _LOOPS_FROM * len(zlib.compress(letters)):
            kept.append(Line(start_s=within_s[0, 0], end_s=within_s[-1, 1], text=text))
    return kept
