"""What the CLI shows: results on stdout, progress on stderr."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import groupby
from typing import cast

from rich import filesize, progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from digvideo.apps.stages import STAGES
from digvideo.sdk.results import Result
from digvideo.wire.clock import clock
from digvideo.wire.replies import (
    Chapters,
    Check,
    Evidence,
    Hit,
    Hits,
    IndexedVideo,
    Progress,
    Segment,
    Selection,
    Token,
    Video,
)

_LOG_EVERY_S = 10
_HIT_LETTERS = 240


class ProgressBars:
    """One bar for each stage that reports. Where stderr is not a terminal, nothing is drawn."""

    def __init__(self) -> None:
        self._bars = _bars(progress.TaskProgressColumn(), progress.TimeElapsedColumn())
        self._tasks: dict[str, progress.TaskID] = {}

    def show(self, step: Progress) -> None:
        if step.stage not in self._tasks:
            self._tasks[step.stage] = self._bars.add_task(STAGES.get(step.stage, step.stage))
            self._bars.start()
        self._bars.update(self._tasks[step.stage], completed=step.done, total=step.total or None)

    @contextmanager
    def afresh(self) -> Iterator[None]:
        """For one of several videos. Its bars go when it is done."""
        try:
            yield
        finally:
            self.close()
            while self._tasks:
                self._bars.remove_task(self._tasks.popitem()[1])

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()


@contextmanager
def counting(total: int, left: int) -> Iterator[Callable[[bool], None]]:
    """Counts questions, told whether each failed: on a bar or, for a log, in a line now and then."""
    bars = _bars(progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    task = bars.add_task("Answering", total=total, completed=total - left)
    failures, logged_at = 0, time.monotonic()

    def count(failed: bool) -> None:
        nonlocal failures, left, logged_at
        failures, left = failures + failed, left - 1
        bars.update(task, advance=1, description=f"Answering ({failures} failed)" if failures else None)
        if bars.disable and time.monotonic() - logged_at > _LOG_EVERY_S:
            print(f"{total - left} of {total} done, {failures} failed", file=sys.stderr)
            logged_at = time.monotonic()

    with nullcontext() if bars.disable else bars:
        yield count


def _bars(*columns: progress.ProgressColumn) -> progress.Progress:
    console = Console(stderr=True)
    return progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        *columns,
        console=console,
        transient=True,
        speed_estimate_period=600,
        disable=not console.is_terminal,
    )


def print_as_written(events: Iterable[Progress | Token | Result], bars: ProgressBars) -> Result:
    for event in events:
        if isinstance(event, Token):
            bars.close()
            print(printable(event.text), end="", flush=True)
    print()
    return cast(Result, event)


def describe_selection(selection: Selection) -> str:
    if isinstance(selection, Result):
        lines = _quoted(selection.citations) if selection.singles_out else []
    else:
        lines = _quoted([one for one in selection.evidence if one.text])
    lines.append("Frames    " + "  ".join(map(clock, selection.frames_s)))
    lines.append(f"Segments  {_spans(selection.segments)}")
    if scored := [(scene.reward, scene.frame_s) for scene in selection.scenes if scene.reward is not None]:
        reward, frame_s = max(scored)
        lines.append(f"Best      {clock(frame_s)} (reward {reward:.0f} of 100)")
    lines.append(f"Video     {selection.video_id} ({selection.query_type} question)")
    return "\n".join(lines) + _damage(selection.unreadable)


def _quoted(evidence: list[Evidence]) -> list[str]:
    seen = "  ".join(clock(one.start_s) for one in evidence if one.kind == "frame")
    return [
        f"{'Said' if one.kind == 'speech' else 'Shown':10}{_spans([one])}  "
        + printable(one.text.replace("\n", " / "))
        + " (translated)" * one.translated
        for one in evidence
        if one.text
    ] + [f"Seen      {seen}"] * bool(seen)


def printable(text: str) -> str:
    """Without the controls by which a video's words could drive a terminal."""
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def describe_chapters(found: Chapters) -> str:
    return printable(
        "\n".join(f"{clock(c.start_s):>9}  {c.title}\n{'':11}{c.summary}" for c in found.chapters)
    )


def _spans(segments: Iterable[Segment]) -> str:
    return "  ".join(f"{clock(segment.start_s)}-{clock(segment.end_s)}" for segment in segments)


def _damage(unreadable: list[Segment]) -> str:
    return f"\nDamaged   {_spans(unreadable)}" if unreadable else ""


def describe_hits(found: Hits) -> str:
    hits = "\n".join(_by_video(found.hits)) or "Nothing was found"
    if found.answer is None:
        return hits
    return "\n".join(
        [printable(found.answer), "", *_by_video(found.citations), *["", "All hits", hits] * bool(found.hits)]
    )


def _by_video(hits: list[Hit]) -> Iterator[str]:
    for (name, video_id), run in groupby(hits, lambda hit: (hit.name, hit.video_id)):
        yield f"{plain_name(name)}  {video_id}"
        for hit in run:
            (line,) = _quoted([hit])
            yield f"  {hit.score:4.0%}  {line[:_HIT_LETTERS]}{'…' * (len(line) > _HIT_LETTERS)}"


def plain_name(name: str) -> str:
    return name if name.isprintable() else ascii(name)


def describe_index(video: IndexedVideo, name: str = "") -> str:
    count = len(video.scenes)
    scenes = f"{count} scene{'s' * (count != 1)}"
    line = f"{video.video_id}  {clock(video.duration_s)}  {video.width}x{video.height}  {scenes}  {name}"
    return line.rstrip() + _damage(video.unreadable)


def describe_check(check: Check) -> str:
    line = f"{'ok' if check.passed else 'FAILED':7}{check.name:16}{check.took_s:7.2f} s  {check.detail}"
    stages = "  ".join(f"{stage} {took_s:.2f}" for stage, took_s in check.timings_s.items())
    return f"{line}\n{'':34}{stages}" if stages else line


def print_videos(videos: list[Video]) -> None:
    table = Table(
        Column("ID", min_width=32),
        "LENGTH",
        "PICTURE",
        "SIZE",
        "STORED",
        "INDEXED",
        "NAME",
        box=None,
        pad_edge=False,
    )
    for video in videos:
        picture = f"{video.width}x{video.height}"
        sizes = map(filesize.decimal, (video.size_bytes, video.stored_bytes))
        tracks = ",".join(video.indexed) or "no"
        table.add_row(
            video.video_id, clock(video.duration_s), picture, *sizes, tracks, Text(plain_name(video.name))
        )
    stored = filesize.decimal(sum(video.stored_bytes for video in videos))
    console = Console()
    (console if console.is_terminal else Console(width=2000)).print(table)
    print(f"{len(videos)} in all, in {stored} of the store")
