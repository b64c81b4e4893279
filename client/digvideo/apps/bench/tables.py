"""A load test's figures, for a terminal."""

from collections.abc import Iterator, Sequence

from digvideo.apps.bench.figures import Asking, Figures, Level

_UNMEASURED = "-"
_STAGES_SHOWN = 3


def describe(figures: Figures) -> Iterator[str]:
    if figures.indexing:
        rows = [
            [
                *(str(level.concurrency), str(level.videos), _figure(level.hours_indexed_per_hour)),
                *(_figure(level.gpu_seconds_per_hour_indexed), _stages(level)),
            ]
            for level in figures.indexing
        ]
        yield _table("Indexing", ["At once", "Videos", "Hours an hour", "GPU-s an hour of video"], rows)
    header = ["At once", "Answered", "A second", "p50 s", "p90 s", "p99 s", "GPU-s each", "Cached"]
    yield _table("A video's first question", header, [_asking(figures.first_questions)])
    yield _table("Later questions", header, list(map(_asking, figures.questions)))
    yield "\n".join([*_verdicts(figures), *figures.notes])


def _verdicts(figures: Figures) -> Iterator[str]:
    if fastest := max(figures.indexing, key=lambda level: level.hours_indexed_per_hour, default=None):
        yield f"The stage that limits indexing: {fastest.limiting_stage}."
    if figures.limiting_stage:
        yield f"The stage that limits questions: {figures.limiting_stage}."


def _asking(level: Asking) -> list[str]:
    return [
        str(level.concurrency),
        f"{level.answered} of {level.answered + level.failed}" if level.failed else str(level.answered),
        _figure(level.questions_per_second),
        *(_figure(level.latency_s.get(name)) for name in ("p50", "p90", "p99")),
        _figure(level.gpu_seconds_per_question),
        _UNMEASURED if level.cached_share is None else f"{level.cached_share:.0%}",
        _stages(level),
    ]


def _figure(value: float | None) -> str:
    return _UNMEASURED if value is None else f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _stages(level: Level) -> str:
    longest, all_s = list(level.stages_s.items())[:_STAGES_SHOWN], sum(level.stages_s.values())
    return ", ".join(f"{stage} {took_s / all_s:.0%}" for stage, took_s in longest)


def _table(title: str, header: list[str], rows: Sequence[list[str]]) -> str:
    """Each row has figures, and then its stages."""
    lines = [[*header, "Longest stages"], *rows]
    widths = [max(len(line[n]) for line in lines) for n in range(len(header))]
    return "\n".join(
        [title, *("  ".join([*map(str.rjust, line[:-1], widths, strict=True), line[-1]]) for line in lines)]
    )
