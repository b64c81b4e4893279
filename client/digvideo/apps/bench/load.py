"""One level of a load test: so many videos indexed, or questions asked, at once."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from digvideo.apps.bench.figures import Asking, Indexing, Timed, mean_stages, percentiles
from digvideo.apps.bench.meter import Reading, metered
from digvideo.apps.bench.questions import Asked, Source
from digvideo.sdk.client import Client
from digvideo.wire.errors import AccessDenied, DigvideoError, ServerBusy, ServerUnavailable
from digvideo.wire.replies import Progress, Video
from digvideo.wire.settings import Settings

_HOUR_S = 3600


@dataclass
class Load:
    connect: Callable[..., Client]  # takes a client's keyword arguments
    metrics: str | None
    settings: Settings
    notes: list[str] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    _asked: set[Asked] = field(default_factory=set)

    def add(self, client: Client, video: Video | str) -> Video:
        return client.add(video, method=self.settings.get("method", "dig"), use=self.settings.get("use"))

    def index(self, videos: Sequence[Video], concurrency: int) -> Indexing | None:
        with metered(self.metrics) as reading:
            took_s, runs = _at_once(self._index, videos, concurrency)
        if not any(stages_s for _, stages_s in runs):
            self.notes.append("Indexing is not timed: with these settings there is nothing to index.")
            return None
        reading.vouch("index", len(videos))
        hours, gpu_s = sum(video.duration_s for video in videos) / _HOUR_S, reading.gpu_s(took_s)
        self.notes += reading.notes
        return Indexing(
            concurrency=concurrency,
            took_s=took_s,
            stages_s=mean_stages([(all_s, _split_scenes(stages_s, reading)) for all_s, stages_s in runs]),
            videos=len(videos),
            hours_indexed_per_hour=hours / (took_s / _HOUR_S),
            gpu_seconds_per_hour_indexed=gpu_s and gpu_s / hours,
        )

    def ask(self, questions: Sequence[Asked], videos: dict[Source, Video], concurrency: int) -> Asking:
        def ask(asked: Asked) -> Timed | DigvideoError:
            started = time.perf_counter()
            try:
                result = client.ask(videos[asked.source], asked.question, asked.options, **self.settings)
            except DigvideoError as error:
                if isinstance(error, AccessDenied | ServerUnavailable) and not isinstance(error, ServerBusy):
                    raise
                return error
            return time.perf_counter() - started, result.timings_s

        with self.connect() as client, metered(self.metrics) as reading:
            took_s, outcomes = _at_once(ask, questions, concurrency)
        runs = [outcome for outcome in outcomes if not isinstance(outcome, DigvideoError)]
        self.errors.update(str(outcome) for outcome in outcomes if isinstance(outcome, DigvideoError))
        reading.vouch("dig", len(runs))
        gpu_s, new = reading.gpu_s(took_s), set(questions) - self._asked
        self.notes += reading.notes
        self._asked |= new
        return Asking(
            concurrency=concurrency,
            took_s=took_s,
            stages_s=mean_stages(runs),
            answered=len(runs),
            failed=len(questions) - len(runs),
            repeated=len(questions) - len(new),
            questions_per_second=len(runs) / took_s,
            latency_s=percentiles([all_s for all_s, _ in runs]),
            gpu_seconds_per_question=gpu_s / len(runs) if gpu_s and runs else None,
            cached_share=reading.cached_share(),
        )

    def _index(self, video: Video) -> Timed:
        """A stage lasts from its first report of progress to its last."""

        def note(step: Progress) -> None:
            now = time.perf_counter()
            stages_s[step.stage] = now - starts.setdefault(step.stage, now)

        started, starts, stages_s = time.perf_counter(), dict[str, float](), dict[str, float]()
        with self.connect(on_progress=note) as client:
            self.add(client, video)
        return time.perf_counter() - started, stages_s


def _split_scenes(stages_s: dict[str, float], reading: Reading) -> dict[str, float]:
    """Finding scenes decodes and embeds at once, so its time is shared out as its chunks waited for each."""
    waits_s = {
        on: reading.rise("digvideo_indexing_wait_seconds_total", on=on) for on in ("decoding", "embedding")
    }
    if not ("scenes" in stages_s and (all_s := sum(waits_s.values()))):
        return stages_s
    others_s = {stage: took_s for stage, took_s in stages_s.items() if stage != "scenes"}
    return others_s | {on: stages_s["scenes"] * wait_s / all_s for on, wait_s in waits_s.items()}


def _at_once[T, R](work: Callable[[T], R], items: Sequence[T], concurrency: int) -> tuple[float, list[R]]:
    started, threads = time.perf_counter(), ThreadPoolExecutor(concurrency)
    try:
        results = list(threads.map(work, items))
    finally:  # after Ctrl-C, running calls end as their client closes or their video is removed
        threads.shutdown(wait=False, cancel_futures=True)
    return time.perf_counter() - started, results
