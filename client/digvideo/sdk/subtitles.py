"""Subtitle files, in SRT, WebVTT and ASS: read as people save them, found beside a video, and written."""

import glob
import html
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Literal

lazy import chardet
lazy import pysubs2

from digvideo.wire.clock import clock
from digvideo.wire.errors import InvalidRequest
from digvideo.wire.limits import MAX_SUBTITLE_BYTES
from digvideo.wire.replies import Line, Transcript
from digvideo.wire.video_requests import Subtitle

_SUFFIXES = ".srt", ".vtt", ".ass", ".ssa"
_TIME = r"((?:\d+ ?: ?){1,2}\d+(?:[.,:]\d+)?)"
# pysubs2 passes over a cue whose times have no fraction or no hour, and takes WebVTT's notes for words.
_TIMING = re.compile(rf"^[ \t]*{_TIME}[ \t]*[-\u2013\u2014]+ ?>[ \t]*{_TIME}.*\n?", re.MULTILINE)
_MARKUP = re.compile(r"</?(?:[biusvc]|font|lang|ruby|rt|span)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}", re.IGNORECASE)
_ROLLS_WITHIN_S = 0.05


def read_subtitles(path: Path) -> Transcript:
    """Its language is the tag in a name such as talk.fr.srt."""
    with path.open("rb") as file:
        content = file.read(MAX_SUBTITLE_BYTES + 1)
    try:
        if len(content) > MAX_SUBTITLE_BYTES:
            raise InvalidRequest(f"the file is larger than the limit of {MAX_SUBTITLE_BYTES >> 20} MiB")
        words = re.sub(
            rb"[\d:,.]{1,16} --> [\d:,.]+|(?<=\n)\d+(?=\r?\n)", b"", content
        )  # the times would drown a few accents
        found = chardet.detect(words, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(content) + 1)
        text = content.decode(found["encoding"] or "utf-8")
        text = "\n".join(text.replace("\r\r\n", "\n").splitlines())
        cues = _ass_cues(text) if re.search(r"^\[Events\]", text, re.MULTILINE) else _timed_cues(text)
        if not (lines := list(_unrolled(sorted(cues)))):
            raise InvalidRequest("it holds no subtitles in SRT, WebVTT or ASS")
        tags = re.findall(r"\.([a-z]{2,3}(?:[-_][A-Za-z]{2,4})?)(?=\.)", path.name)
        transcript = Transcript(language=next(iter(tags), None), lines=lines)
        return Subtitle.checked({"video_id": "", "files": [transcript]}).files[0]
    except (InvalidRequest, ValueError, pysubs2.exceptions.Pysubs2Error) as error:
        raise InvalidRequest(f"{path}: {error}") from error


def subtitles_beside(video: Path, may_read: Callable[[Path], bool] = lambda _: True) -> list[Transcript]:
    """Those of talk.mp4 are talk.srt, talk.mp4.srt, talk.en.vtt and so on. A forced track is only a part."""
    tagged = re.compile(rf"({re.escape(video.suffix)})?(\.[A-Za-z]{{2,10}}([-_][A-Za-z]{{2,4}})?){{0,2}}")
    found = []
    for path in sorted(
        video.parent.glob(f"{glob.escape(video.stem)}.*"), key=lambda p: (len(p.name), p.name)
    ):
        tags = path.stem.removeprefix(video.stem)
        if path.suffix.lower() not in _SUFFIXES or not tagged.fullmatch(tags) or "forced" in tags.lower():
            continue
        if tags not in ("", video.suffix) and path.with_suffix(video.suffix).exists():  # it is that one's
            continue
        try:
            if not may_read(path):
                raise InvalidRequest(f"{path} lies outside the folders that may be read")
            found.append(read_subtitles(path))
        except (InvalidRequest, OSError) as error:
            logging.getLogger(__name__).warning(f"Not using the subtitles beside the video: {error}")
    return found


def write_subtitles(transcript: Transcript, form: Literal["srt", "vtt", "txt"]) -> str:
    if form == "txt":
        return "".join(f"{clock(line.start_s)}  {line.text}\n" for line in transcript.lines)
    file = pysubs2.SSAFile()
    for line in transcript.lines:
        text = html.escape(line.text, quote=False) if form == "vtt" else line.text
        file.append(pysubs2.SSAEvent(round(1000 * line.start_s), round(1000 * line.end_s), text))
    return file.to_string(form, keep_ssa_tags=True)


def _timed_cues(text: str) -> Iterator[tuple[float, float, list[str]]]:
    header, *pieces = _TIMING.split(text + "\n")
    for number, (start, end, body) in enumerate(batched(pieces, 3, strict=True), 1):
        if header.lstrip().startswith("WEBVTT"):
            body = f"\n{body}".split("\n\n")[0]
        elif 3 * number < len(pieces):
            body = re.sub(r"(^|\n)[ \t\ufeff]*\d+[ \t]*\n\Z", "", body)  # the next cue's number
        yield _seconds(start), _seconds(end), html.unescape(_MARKUP.sub("", body)).splitlines()


def _seconds(time: str) -> float:
    whole, fraction = re.findall(r"^((?:\d+:){1,2}\d+)\D?(\d*)", time.replace(" ", ""))[0]
    parts = reversed(whole.split(":"))
    return float(f"{sum(int(part) * 60**n for n, part in enumerate(parts))}.{fraction}")


def _ass_cues(text: str) -> Iterator[tuple[float, float, list[str]]]:
    for event in pysubs2.SSAFile.from_string(text, "ssa" if "[V4 Styles]" in text else "ass"):
        if event.is_text:
            yield event.start / 1000, event.end / 1000, event.plaintext.splitlines()


def _unrolled(cues: Iterable[tuple[float, float, list[str]]]) -> Iterator[Line]:
    """Live and automatic captions show each row again, above the next."""
    showing, until_s = list[str](), -1.0
    for start_s, end_s, typed in cues:
        rows = [row for row in (" ".join(row.split()) for row in typed) if row]
        rolls = start_s <= until_s + _ROLLS_WITHIN_S and rows[:1] == showing[-1:]
        is_brief = end_s - start_s <= _ROLLS_WITHIN_S
        if new := rows[1:] if rolls and (len(rows) > 1 or is_brief or start_s < until_s) else rows:
            yield Line(start_s=start_s, end_s=max(start_s, end_s), text=" ".join(new))
        showing, until_s = rows, end_s
