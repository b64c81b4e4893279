"""Questions with their labels, and where their videos are."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, field_validator
from pydantic_core import from_json

from digvideo.apps.batch.rows import Row, row_of
from digvideo.apps.evaluation import Measure
from digvideo.apps.evaluation.answer_key import AnswerKey
from digvideo.apps.evaluation.layouts import read_layout
from digvideo.sdk.addresses.spelling import is_address
from digvideo.wire.errors import InvalidRequest
from digvideo.wire.names import QueryType
from digvideo.wire.requests import Request

Moments = list[Annotated[list[tuple[float, float]], Field(min_length=1)]]


class Labels(Request):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True, str_strip_whitespace=True)

    task: str | None = None
    length: str | None = None
    query_type: QueryType | None = None
    moments_s: Moments = Field([])  # each one that the answer needs, as the spans that show it
    kind: str | None = None  # "said", "seen", "when", "summary" and "absent" are graded in their own ways
    accept: list[str] | None = None  # an open answer must hold one of these
    evidence_s: list[tuple[float, float]] = Field([])  # each holds the answer

    @field_validator("moments_s", "accept", "evidence_s", mode="before")
    @classmethod
    def _from_a_cell(cls, value: Any) -> Any:
        return from_json(value) if isinstance(value, str) else value

    @field_validator("query_type", "kind", mode="before")
    @classmethod
    def _in_any_case(cls, value: Any) -> Any:
        return value.strip().lower().replace("localised", "localized") if isinstance(value, str) else value


@dataclass(frozen=True)
class Case:
    benchmark: str
    row: Row
    labels: Labels
    answer: str = ""  # the right option's text, or what an open answer must contain

    @property
    def is_open(self) -> bool:
        """Whether it is graded by open_answers.py."""
        return self.labels.accept is not None and not self.row.options

    def is_right(self, answer: str) -> bool:
        return answer == self.answer if self.row.options else _words(self.answer) in _words(answer)

    def is_covered(self, frames_s: Sequence[float]) -> bool:
        return all(
            any(start_s <= time_s < end_s for start_s, end_s in spans for time_s in frames_s)
            for spans in self.labels.moments_s
        )


def read_cases(paths: Sequence[Path], folders: Sequence[Path], measure: Measure = "answers") -> list[Case]:
    """A row is at fault only for what the measure needs of it."""
    by_name = defaultdict(set)
    for folder in folders:
        for parent, _, names in os.walk(folder, followlinks=True):
            for name in names:
                by_name[name].add(Path(parent, name))
    cases = []
    for path in paths:
        benchmark, records = read_layout(path)
        rows = {r.place: row_of(r, number, path.parent) for number, r in enumerate(records, 1)}
        key = AnswerKey(path, rows) if measure == "answers" else None
        for record, row in zip(records, rows.values(), strict=True):
            if measure in ("classifier", "coverage") and not record.fault:
                row = replace(row, fault=None)  # the one field that is used is checked when it is sent
            labels, answer = Labels(), ""
            try:
                labels = Labels.checked(row.fields)
                row = row if row.fault or measure == "classifier" else _located(row, by_name, path)
                is_keyed = not row.fault and (row.options or labels.accept is None)
                answer = key.right_answer(row) if key and is_keyed else ""
            except InvalidRequest as error:
                row = replace(row, fault=row.fault or f"{record.place}: {error}")
            cases.append(Case(benchmark, row, labels, answer))
            if labels.accept is not None and row.options and measure in ("answers", "frames"):
                cases.append(Case(benchmark, replace(row, id=f"{row.id} (open)", options=()), labels))
    return _spelled_alike(cases)


def _spelled_alike(cases: list[Case]) -> list[Case]:
    """Labels that differ only in letter case are one group, named as it is first written."""
    first: dict[tuple[str, str, str], str] = {}

    def spelled(case: Case) -> Case:
        labels = {
            kind: first.setdefault((case.benchmark, kind, label.casefold()), label)
            for kind in ("task", "length")
            if (label := getattr(case.labels, kind))
        }
        return replace(case, labels=case.labels.model_copy(update=labels)) if labels else case

    return list(map(spelled, cases))


def _located(row: Row, by_name: dict[str, set[Path]], file: Path) -> Row:
    """Anywhere under the folders. MLVU has a subfolder for each task, and repeats names across them."""
    if is_address(row.source):
        return row
    written = Path(row.video.replace("\\", "/"))
    found = [
        path for path in by_name.get(written.name, ()) if path.parts[-len(written.parts) :] == written.parts
    ]
    for hint in (file.stem, str(row.fields.get("task"))):
        found = [path for path in found if path.parent.name.endswith(hint)] or found
    if len({path.resolve() for path in found}) > 1:
        raise InvalidRequest(f"video: it could be {' or '.join(sorted(map(str, found))[:2])}")
    return replace(row, source=found[0]) if found else row


def _words(text: str) -> str:
    """With a space on each side, so that only whole words match; scripts without spaces, by character."""
    return f" {' '.join(re.findall(_WORD, text.casefold()))} "


_WORD = r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+"
