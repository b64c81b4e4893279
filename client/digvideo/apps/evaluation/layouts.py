"""The annotation files of MLVU, LongVideoBench and Video-MME, as records of our own layout."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

lazy from pyarrow import ArrowException, parquet

from digvideo.apps.batch.records import Record, object_record, read_records
from digvideo.wire.errors import InvalidRequest

type Fields = dict[str, Any]
BLANK = "(blank)"  # stands for an option that is empty, as a few of the published ones are
_MLVU_GLOBAL = {"topic_reasoning", "anomaly_reco"}  # as in the paper; all other tasks are localized


def read_layout(path: Path) -> tuple[str, list[Record]]:
    """The benchmark's name, or the file's if it is the user's own."""
    records = _parquet(path) if path.suffix.lower() == ".parquet" else read_records(path)
    if not records:
        raise InvalidRequest(f"{path}: the file holds no questions")
    names = {name for record in records for name, _ in record.fields}
    for benchmark, marks, convert in (
        ("LongVideoBench", {"video_path", "candidates", "question_category"}, _long_video_bench),
        ("Video-MME", {"videoid", "options", "task_type"}, _video_mme),
        ("MLVU", {"video_name", "candidates", "task_type"}, _mlvu),
        ("MLVU", {"video", "candidates", "question_type", "duration"}, _mlvu_by_task),
    ):
        if marks <= names:
            return benchmark, [_converted(record, convert) for record in records]
    return path.stem, records


def _converted(record: Record, convert: Callable[[Fields], Fields]) -> Record:
    if record.fault:
        return record
    try:
        fields = convert(dict(record.fields))
        fields["options"] = [str(option).strip() or BLANK for option in fields["options"]]
        # As text, so that no sample of a published file can look numbered from 1.
        choice = fields.pop("choice")
        fields["answer"] = None if choice is None else _at(fields["options"], choice)
        return record._replace(fields=list(fields.items()))
    except InvalidRequest as error:
        return Record(record.place, list(fields.items()), str(error))
    except (KeyError, TypeError, AttributeError) as error:
        return record._replace(fault=f"a field is missing or of the wrong type: {error}")


def _at(options: list[str], choice: Any) -> str:
    if str(choice) not in map(str, range(len(options))):
        raise InvalidRequest(f"answer: must be one of the {len(options)} options (got the index {choice!r})")
    return options[int(choice)]


def _index_of(letter: str) -> int:
    return ord(letter.strip().upper()) - ord("A")


def _long_video_bench(row: Fields) -> Fields:
    return {
        "id": row["id"],
        "video": row["video_path"],
        "question": row["question"],
        "options": row["candidates"],
        "choice": row.get("correct_choice"),
        "task": row["question_category"],
        "length": row.get("duration_group") and f"up to {row['duration_group']} s",
        "query_type": "localized",
    }


def _video_mme(row: Fields) -> Fields:
    return {
        "id": row["question_id"],
        "video": f"{row['videoid']}.mp4",
        "question": row["question"],
        "options": [re.sub(r"^[A-Z]\.\s*", "", option) for option in row["options"]],
        "choice": _index_of(row["answer"]),
        "task": row["task_type"],
        "length": row["duration"],
    }


def _mlvu(row: Fields) -> Fields:
    """The single file, whose questions repeat their options."""
    return _mlvu_by_task(row | {"video": row["video_name"], "question_type": row["task_type"]}) | {
        "id": row.get("question_id"),
        "question": row["question"].split("\n(A)")[0],
        "choice": _index_of(row["answer"]),
    }


def _mlvu_by_task(row: Fields) -> Fields:
    """The authors' files, one for each task."""
    options = row["candidates"]
    return {
        "video": row["video"],
        "question": row["question"],
        "options": options,
        "choice": options.index(row["answer"]) if row["answer"] in options else None,
        "task": row["question_type"],
        "query_type": "global" if row["question_type"].lower() in _MLVU_GLOBAL else "localized",
    }


def _parquet(path: Path) -> list[Record]:
    try:
        rows = parquet.read_table(path).to_pylist()
    except ImportError:
        raise InvalidRequest(f"{path}: reading Parquet needs `pip install pyarrow`") from None
    except ArrowException as error:
        raise InvalidRequest(f"{path}: {error}") from error
    return [object_record(f"row {number}", row) for number, row in enumerate(rows, 1)]
