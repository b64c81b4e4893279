"""The harness's requests, answered as a batch is: video by video, many at once, and resumably."""

import logging
import os
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from pydantic import Field

from digvideo.apps.batch.journal import Job
from digvideo.apps.batch.records import object_record
from digvideo.apps.batch.rows import row_of
from digvideo.apps.cli.jobs import complete
from digvideo.apps.lmms.prompts import parse_prompt
from digvideo.wire.errors import DigvideoError, InvalidRequest
from digvideo.wire.paths import private_cache
from digvideo.wire.requests import Request
from digvideo.wire.settings import MOST_TOKENS, Settings, checked_settings
from digvideo.wire.stops import before_stop


class Asked(NamedTuple):
    name: str  # its task and its number there
    prompt: str
    visuals: Sequence[object]
    generation: Mapping[str, Any]


class Run(Request):
    """The harness's --model_args, but for a question's settings."""

    server: str | None = None
    output: Path | None = None
    concurrency: int | None = Field(None, ge=1, le=4096)
    timeout_s: float | None = Field(None, gt=0)
    allow_failures: bool = False


class Answerer:
    def __init__(self, arguments: Mapping[str, Any]) -> None:
        own = {name: value for name, value in arguments.items() if name in Run.model_fields}
        self._run = Run.checked({"server": os.environ.get("DIGVIDEO_SERVER")} | own)
        self._settings = checked_settings({name: arguments[name] for name in arguments.keys() - own.keys()})

    def replies(self, requests: Sequence[Asked]) -> list[str]:
        run, jobs = self._run, [self._job(asked) for asked in requests]
        output = run.output or private_cache("lmms-eval") / f"{secrets.token_hex(4)}.jsonl"
        if open_ones := sum(not job.row.options for job in jobs):
            _warn(f"{open_ones} of {len(jobs)} prompts have no lettered options, and are asked as they are")
        _warn(f"If this run stops, output={output} in --model_args resumes it")
        complete(jobs, output, run.server, run.concurrency, run.timeout_s, keep_others=True)
        if errors := [job.entry["error"] for job in jobs if job.entry and "error" in job.entry]:
            failed = f"{len(errors)} of {len(jobs)} questions failed; the first: {errors[0]}"
            if not run.allow_failures:  # some tasks score an empty reply as a random letter
                raise DigvideoError(f"{failed}. With allow_failures=true they get empty replies")
            _warn(failed)
        return [_reply(job, asked) for job, asked in zip(jobs, requests, strict=True)]

    def _job(self, asked: Asked) -> Job:
        match asked.visuals:
            case [str() | os.PathLike() as video]:
                question, options = parse_prompt(asked.prompt)
            case _:
                raise InvalidRequest(f"{asked.name} does not give one video file; take a task that does")
        settings: Settings = {}
        if not options and (most := asked.generation.get("max_new_tokens")):
            settings["max_tokens"] = min(most, MOST_TOKENS)
        fields = {"id": asked.name, "video": os.fspath(video), "question": question, "options": options}
        return Job(row_of(object_record(asked.name, fields), 0, Path()), settings | self._settings)


def _reply(job: Job, asked: Asked) -> str:
    entry = job.entry or {}
    if (choice := entry.get("choice")) is not None:
        return ascii_uppercase[int(choice)]
    answer, stops = str(entry.get("answer", "")), asked.generation.get("until") or []
    return before_stop(answer, [stops] if isinstance(stops, str) else stops)


def _warn(message: str) -> None:
    logging.getLogger(__name__).warning(message)
