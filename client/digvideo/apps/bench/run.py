"""A load test from start to end: indexing at rising concurrency, first questions, then later ones."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from digvideo.apps.bench.copies import stored_copy
from digvideo.apps.bench.figures import Figures, Indexing
from digvideo.apps.bench.load import Load
from digvideo.apps.bench.questions import Asked, Source
from digvideo.sdk.client import Client
from digvideo.wire.errors import InvalidRequest
from digvideo.wire.replies import Video

_VIDEOS_AT_ONCE = 1, 2, 4, 8
_WORTH_GOING_ON = 1.1  # times the rate of the level before
_STEP, _ROUNDS, _LEAST_QUESTIONS = 4, 4, 8


class Levels(NamedTuple):
    """What is empty or None is chosen to suit the server."""

    questions_at_once: Sequence[int]
    videos_at_once: Sequence[int]
    questions_each: int | None


def run(
    load: Load,
    sources: Sequence[Source],
    questions: Sequence[Asked],
    levels: Levels,
    tell: Callable[[str], None],
) -> Figures:
    with load.connect() as client, ExitStack() as stored:
        capacity = client.capacity()
        if (most := max([*levels.questions_at_once, *levels.videos_at_once, 1])) > capacity.max_requests:
            raise InvalidRequest(
                f"concurrency: the server takes at most {capacity.max_requests} (got {most})"
            )
        videos: dict[Source, Video] = {
            one: _given(load, client, one) for one in sources if isinstance(one, str)
        }
        files = [source for source in sources if isinstance(source, Path)]
        tell("Uploading")
        videos |= {file: stored.enter_context(stored_copy(client, file)) for file in files}
        indexing = _index(load, client, {file: videos[file] for file in files}, levels, tell) if files else []

        firsts = list({asked.source: asked for asked in reversed(questions)}.values())
        tell("Asking a first question about each video")
        first = load.ask(firsts, videos, 1)
        queue, later = cycle([*(asked for asked in questions if asked not in firsts), *firsts]), []
        for concurrency in levels.questions_at_once or _up_to(capacity.concurrency):
            count = max(levels.questions_each or max(_ROUNDS * concurrency, _LEAST_QUESTIONS), concurrency)
            tell(f"Asking {count} more, {concurrency} at once")
            later.append(load.ask(list(islice(queue, count)), videos, concurrency))
    if repeated := sum(level.repeated for level in later):
        load.notes.append(
            f"The questions ran out, so {repeated} were repeats, which caches answer too quickly."
        )
    return Figures(
        indexing=indexing,
        first_questions=first,
        questions=later,
        limiting_stage=max(later, key=lambda level: level.questions_per_second).limiting_stage,
        notes=list(dict.fromkeys(load.notes)),
        errors=load.errors,
    )


def _given(load: Load, client: Client, source: str) -> Video:
    load.notes.append(
        "Indexing is timed only for files: a video given by id or address may be indexed already."
    )
    return load.add(client, source)


def _index(
    load: Load, client: Client, kept: dict[Path, Video], levels: Levels, tell: Callable[[str], None]
) -> list[Indexing]:
    """Each level has every file equally often. The first uses the copies that are kept for the questions."""
    found: list[Indexing] = []
    for concurrency in levels.videos_at_once or _VIDEOS_AT_ONCE:
        files = list(kept) * math.ceil(concurrency / len(kept))
        tell(f"Indexing {len(files)} new {'copy' if len(files) == 1 else 'copies'}, {concurrency} at once")
        with ExitStack() as stored:
            videos = [] if found else list(kept.values())
            videos += [stored.enter_context(stored_copy(client, file)) for file in files[len(videos) :]]
            if not (level := load.index(videos, concurrency)):
                break
        gains = not found or level.hours_indexed_per_hour > _WORTH_GOING_ON * found[-1].hours_indexed_per_hour
        found.append(level)
        if not (gains or levels.videos_at_once):
            break
    return found


def _up_to(most: int) -> list[int]:
    return [*(_STEP**n for n in range(most.bit_length()) if _STEP**n < most), most]
