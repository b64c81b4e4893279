"""The output file: one JSON line for each job, written as it ends. It is also all that resuming needs."""

import json
import logging
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from digvideo.apps.batch.rows import Row
from digvideo.sdk.addresses.spelling import is_address
from digvideo.sdk.known_ids import current_id
from digvideo.wire.errors import DigvideoError, InvalidRequest
from digvideo.wire.replies import Selection
from digvideo.wire.settings import Settings
lazy from digvideo.sdk.addresses.fetching import id_at

type Entry = dict[str, Any]
_QUESTION = ("question", "options", "settings")
_ASKED = ("video", *_QUESTION)


@dataclass(eq=False)
class Job:
    row: Row
    settings: Settings
    answer: bool = True
    entry: Entry | None = None  # its line, once it has one

    def asked(self) -> Entry:
        row = self.row
        values = row.video, row.question, list(row.options), self.settings
        return {"id": row.id} | dict(zip(_ASKED, values, strict=True))


type Record = Callable[[Job, Selection | DigvideoError], None]


@contextmanager
def journal(path: Path, jobs: Sequence[Job], keep_others: bool = False) -> Iterator[Record]:
    """Gives each job the result that the file already has. Errors are dropped, to be tried again."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with _alone(path):
        if path.exists():
            _resume(path, jobs, keep_others)
        with path.open("a", encoding="utf-8", errors="backslashreplace") as file:

            def record(job: Job, outcome: Selection | DigvideoError) -> None:
                job.entry = job.asked() | _fields(outcome)
                file.write(_line(job.entry))
                file.flush()
                job.entry.pop("scenes", None)  # most of a line, and never read again

            yield record


def _fields(outcome: Selection | DigvideoError) -> Entry:
    if isinstance(outcome, DigvideoError):
        return {"error": str(outcome), "error_type": type(outcome).__name__, "request_id": outcome.request_id}
    return outcome.model_dump(exclude={"question", "options"})


def _line(entry: Entry) -> str:
    """Text stays readable, but for the marks that some programs take as the end of a line."""
    text = json.dumps(entry, ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029]", lambda mark: f"\\u{ord(mark[0]):04x}", text) + "\n"


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    lock = path.with_name(f".{path.name}.lock")
    try:
        with FileLock(lock, timeout=0):
            yield
    except Timeout:
        raise InvalidRequest(f"another run is writing to {path}") from None


def _resume(path: Path, jobs: Sequence[Job], keep_others: bool) -> None:
    kept = {number: entry for number, entry in _entries(path) if "error" not in entry}
    jobs = [job for job in jobs if not job.row.fault]
    if (unclaimed := _claim(kept, jobs)) and not keep_others:
        asked_again = {_key(job.asked(), job.answer, _ASKED) for job in jobs if not job.entry}
        for number, entry in unclaimed.items():
            if _key(entry, "answer" in entry, _ASKED) not in asked_again:
                raise InvalidRequest(
                    f"line {number} of {path} answers a question, or has settings, that this run does not; "
                    "choose another output file, or delete such lines"
                )
        _write(old := path.with_name(f"{path.name}.old"), "a", map(kept.pop, unclaimed), like=path)
        video = unclaimed[min(unclaimed)]["video"]
        logging.getLogger(__name__).warning(
            f"{video} is another video now, so it is asked again; the earlier answers are in {old}"
        )
    _write(draft := path.with_name(f".{path.name}.draft"), "w", kept.values(), like=path)
    draft.replace(path)


def _claim(entries: dict[int, Entry], jobs: Sequence[Job]) -> dict[int, Entry]:
    """Gives each job an entry about its video's content, and returns those that are left."""
    unclaimed, id_now = dict(entries), cache(_id_now)
    # By less and less, because a row's number changes when rows are added, and files are renamed.
    for names in (("id", *_ASKED), _ASKED, _QUESTION):
        numbers: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, entry in unclaimed.items():
            numbers[_key(entry, "answer" in entry, names)][str(entry.get("video_id"))].append(number)
        for job in jobs:
            if job.entry or not (by_video := numbers.get(_key(job.asked(), job.answer, names))):
                continue
            video_id = id_now(job.row.source)
            # Without its query, which may pick the video, an address's name is not enough to go by.
            is_named = "video" in names and (
                job.row.source == job.row.video or not is_address(job.row.source)
            )
            if not video_id and is_named and len(by_video) == 1:  # a deleted file keeps its answers
                (video_id,) = by_video
            if video_id and (found := by_video.get(video_id)):
                job.entry = unclaimed.pop(found.pop())
                job.entry |= job.asked()
    return unclaimed


def _id_now(source: Path | str) -> str | None:
    return id_at(str(source)) if is_address(source) else current_id(source)


def _key(entry: Entry, answered: bool, names: Sequence[str]) -> str:
    return json.dumps([answered, *(entry[name] for name in names)], sort_keys=True)


def _write(path: Path, mode: str, entries: Iterable[Entry], like: Path) -> None:
    with path.open(mode, encoding="utf-8", errors="backslashreplace") as file:
        shutil.copymode(like, path)
        file.writelines(map(_line, entries))
        file.flush()
        os.fsync(file.fileno())


def _entries(path: Path) -> Iterator[tuple[int, Entry]]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                entry = json.loads(line)
            except ValueError:
                cut_short = not line.endswith(b"\n") and b'{"id": '.startswith(line[:7])
                if cut_short or not line.strip():
                    continue
                entry = None
            if not (isinstance(entry, dict) and {"id", *_ASKED} <= entry.keys()):
                raise InvalidRequest(
                    f"line {number} of {path} is not a result of ours; choose another output file"
                )
            yield number, entry
