"""The output file: one JSON line for each job, written as it ends. It is also all that resuming needs."""

import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from digvideo.async_client import SettingsArguments
from digvideo.batch.rows import Row
from digvideo.errors import DigvideoError, InvalidRequest
from digvideo.wire import Selection

Entry = dict[str, Any]
_ASKED = ("video", "question", "options", "settings")


@dataclass(eq=False)
class Job:
    row: Row
    settings: SettingsArguments
    answer: bool = True
    entry: Entry | None = None  # its line, once it has one

    def asked(self) -> Entry:
        row = self.row
        values = row.video, row.question, list(row.options), self.settings
        return {"id": row.id} | dict(zip(_ASKED, values, strict=True))


Record = Callable[[Job, Selection | DigvideoError], None]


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
    unclaimed = dict(kept)
    # By what was asked if not by id, because an id that is a row's number changes when rows are added.
    for names in (("id", *_ASKED), _ASKED):
        numbers = defaultdict(list)
        for number, entry in unclaimed.items():
            numbers[_key(entry, names), "answer" in entry].append(number)
        for job in jobs:
            if not (job.entry or job.row.fault) and (found := numbers[_key(job.asked(), names), job.answer]):
                job.entry = unclaimed.pop(found.pop())
                job.entry["id"] = job.row.id
    if unclaimed and not keep_others:
        raise InvalidRequest(
            f"line {min(unclaimed)} of {path} answers a question, or has settings, that this run does not; "
            "choose another output file, or delete such lines"
        )
    draft = path.with_name(f".{path.name}.draft")
    with draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
        shutil.copymode(path, draft)
        file.writelines(map(_line, kept.values()))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _key(entry: Entry, names: Sequence[str]) -> str:
    return json.dumps([entry[name] for name in names], sort_keys=True)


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
