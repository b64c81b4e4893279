"""What the CLI shows: results on stdout, progress on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import filesize, progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from digvideo.wire import Check, IndexedVideo, Progress, Result, Segment, Selection, Video

_STAGES = {
    "read": "Reading the file",
    "upload": "Uploading",
    "scenes": "Finding scenes",
    "r-frames": "Storing r-frames",
    "reward": "Scoring scenes",
    "answer": "Answering",
}


@contextmanager
def progress_bars() -> Iterator[Callable[[Progress], None]]:
    """One bar for each stage that reports. Where stderr is not a terminal, nothing is drawn."""
    console = Console(stderr=True)
    bars = progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    tasks: dict[str, progress.TaskID] = {}

    def show(step: Progress) -> None:
        if step.stage not in tasks:
            tasks[step.stage] = bars.add_task(_STAGES.get(step.stage, step.stage))
        bars.update(tasks[step.stage], completed=step.done, total=step.total)

    if bars.disable:
        yield lambda _: None
    else:
        with bars:
            yield show


def clock(time_s: float) -> str:
    """A time as players show it, to a tenth of a second."""
    minutes, tenths = divmod(round(time_s * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{tenths / 10:04.1f}"


def describe_selection(selection: Selection) -> str:
    lines = [f"{selection.answer}\n"] if isinstance(selection, Result) else []
    lines.append("Frames    " + "  ".join(map(clock, selection.frames_s)))
    lines.append(f"Segments  {_spans(selection.segments)}")
    if scored := [(scene.reward, scene.frame_s) for scene in selection.scenes if scene.reward is not None]:
        reward, frame_s = max(scored)
        lines.append(f"Best      {clock(frame_s)} (reward {reward:.0f} of 100)")
    lines.append(f"Video     {selection.video_id} ({selection.query_type} question)")
    return "\n".join(lines) + _damage(selection.unreadable)


def _spans(segments: list[Segment]) -> str:
    return "  ".join(f"{clock(segment.start_s)}-{clock(segment.end_s)}" for segment in segments)


def _damage(unreadable: list[Segment]) -> str:
    return f"\nDamaged   {_spans(unreadable)}" if unreadable else ""


def describe_index(video: IndexedVideo) -> str:
    count = len(video.scenes)
    scenes = f"{count} scene{'s' * (count != 1)}"
    return f"{video.video_id}  {clock(video.duration_s)}  {video.width}x{video.height}  {scenes}" + _damage(
        video.unreadable
    )


def describe_check(check: Check) -> str:
    line = f"{'ok' if check.passed else 'FAILED':7}{check.name:16}{check.took_s:7.2f} s  {check.detail}"
    stages = "  ".join(f"{stage} {took_s:.2f}" for stage, took_s in check.timings_s.items())
    return f"{line}\n{'':34}{stages}" if stages else line


def print_videos(videos: list[Video]) -> None:
    table = Table(Column("ID", min_width=32), "LENGTH", "PICTURE", "SIZE", "NAME", box=None, pad_edge=False)
    for video in videos:
        picture, size = f"{video.width}x{video.height}", filesize.decimal(video.size_bytes)
        name = video.name if video.name.isprintable() else ascii(video.name)
        table.add_row(video.video_id, clock(video.duration_s), picture, size, Text(name))
    console = Console()
    (console if console.is_terminal else Console(width=2000)).print(table)
