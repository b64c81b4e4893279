"""What a load test finds. A figure that could not be measured is None, and a note says why."""

import math
from collections import defaultdict
from collections.abc import Sequence

from pydantic import computed_field

from digvideo.wire.replies import Reply

OTHER = "other"  # what no stage accounts for, such as the network and a wait to be admitted
type Timed = tuple[float, dict[str, float]]  # a request's seconds, and those of its stages


class Level(Reply):
    """One stretch of work, at one concurrency."""

    concurrency: int
    took_s: float
    stages_s: dict[str, float]  # of one video or question, on average; the longest first

    @computed_field  # type: ignore[prop-decorator]
    @property
    def limiting_stage(self) -> str | None:
        """Work queues before the slowest stage, and that wait is part of the stage's time."""
        return next(iter(self.stages_s), None)


class Indexing(Level):
    videos: int
    hours_indexed_per_hour: float
    gpu_seconds_per_hour_indexed: float | None


class Asking(Level):
    answered: int
    failed: int
    repeated: int  # questions that this run had asked already
    questions_per_second: float
    latency_s: dict[str, float]  # p50, p90 and p99
    gpu_seconds_per_question: float | None
    cached_share: float | None  # of the LMM's prompt tokens


class Figures(Reply):
    indexing: list[Indexing]
    first_questions: Asking  # one about each video, whose frames the LMM has yet to read
    questions: list[Asking]
    limiting_stage: str | None  # of questions, at the concurrency that answered most a second
    notes: list[str]
    errors: dict[str, int]


def percentiles(times_s: Sequence[float]) -> dict[str, float]:
    """By nearest rank, so each is a time that was seen."""
    ranked = sorted(times_s)
    return {f"p{n}": ranked[math.ceil(len(ranked) * n / 100) - 1] for n in (50, 90, 99) if ranked}


def mean_stages(runs: Sequence[Timed]) -> dict[str, float]:
    means_s = defaultdict[str, float](float)
    for took_s, stages_s in runs:
        for stage, part_s in {**stages_s, OTHER: max(took_s - sum(stages_s.values()), 0)}.items():
            means_s[stage] += part_s / len(runs)
    return dict(sorted(means_s.items(), key=lambda item: -item[1]))
