"""What one record asks. A bad one keeps its fault, so that it is reported in its turn."""

import ast
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from digvideo.apps.batch.columns import LIST_NAMES, OPTION_NAMES, VIDEO_NAMES, option_columns
from digvideo.apps.batch.records import Record, read_records
from digvideo.sdk.addresses.spelling import is_address, shown, without_secrets
from digvideo.wire.errors import InvalidRequest
from digvideo.wire.requests import Question
from digvideo.wire.video_id import is_id


@dataclass(frozen=True)
class Row:
    id: Any
    video: str  # as it was written, but for an address's secrets
    source: Path | str  # the file, its address, or a video id
    question: str
    options: tuple[str, ...] = ()
    fault: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)


def read_rows(path: Path) -> list[Row]:
    return [row_of(record, number, path.parent) for number, record in enumerate(read_records(path), 1)]


def row_of(record: Record, number: int, folder: Path) -> Row:
    columns = option_columns(tuple(name for name, _ in record.fields))
    others = (field for place, field in enumerate(record.fields) if place not in columns)
    fields = {name: value for name, value in others if value not in (None, "")}
    video = next((str(fields[name]).strip() for name in VIDEO_NAMES if name in fields), "")
    question, options, fault = fields.get("question", ""), tuple[str, ...](), record.fault
    try:
        if not (fault or video):
            raise InvalidRequest("video: must not be empty")
        if not fault:
            _check_repeats(record)
            cells = [record.fields[place][1] for place in columns]
            asked = Question.checked({"question": question, "options": _options(fields, cells)})
            question, options = asked.question, asked.options
    except InvalidRequest as error:
        fault = str(error)
    fault = fault and f"{record.place}: {without_secrets(fault)}"
    source = _source(video, folder)
    video = shown(str(source)) if is_address(source) else video
    return Row(fields.get("id", number), video, source, str(question), options, fault, fields)


def _source(video: str, folder: Path) -> Path | str:
    if is_address(address := video.strip('"')):
        return address
    path = folder / os.path.expanduser(video.strip('"'))  # noqa: PTH111 - Path's raises for "~draft.mp4"
    if os.path.exists(path):  # noqa: PTH110 - Path's raises for a name that is too long
        return path
    return video if is_id(video) else Path(str(path).replace("\\", "/"))  # as written on Windows


def _check_repeats(record: Record) -> None:
    for name in ("video", "question", "options"):
        values = [value for heading, value in record.fields if heading == name and value not in (None, "")]
        if any(value != values[0] for value in values):
            raise InvalidRequest(f"{name}: two columns have this heading; rename one")


def _options(fields: dict[str, Any], cells: list[Any]) -> Any:
    """From one cell, or from a column each."""
    names = LIST_NAMES if cells else LIST_NAMES + OPTION_NAMES
    if listed := [fields[name] for name in names if name in fields]:
        options = _split(listed[0]) if isinstance(listed[0], str) else listed[0]
    else:
        options = ["" if cell is None else cell for cell in cells]
    if not isinstance(options, list):
        return options
    while options and options[-1] == "":
        options = options[:-1]
    return [str(option) if type(option) in (int, float) else option for option in options]


def _split(cell: str) -> Any:
    if cell.startswith("[") and cell.endswith("]"):
        for parse in (json.loads, ast.literal_eval):  # pandas writes a list as Python does
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell)
    for separator in "\n|;":
        if separator in cell:
            return [option.strip() for option in cell.split(separator)]
    raise InvalidRequest(f"options: put | between them, or give each a column (got {cell[:60]!r})")
