"""Continuous batching, with turns: requests join and leave between short steps, and none hogs the model.

A step encodes up to a picture on each core, or runs a bounded number of tokens. It goes to the owner (the
question that a call was made for) who has had least time, and other owners' pictures or tokens ride along.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch

from digvideo_server.core import memory, telemetry
from digvideo_server.core.concurrency import CORES
from digvideo_server.models.local.prefix_cache import PrefixCache
from digvideo_server.models.local.sequence import Picture, Sequence
from digvideo_server.models.local.smolvlm import SmolVlm

_STEP_TOKENS, _TWICE_AS_DEAR_AT = 256, 1024  # a token costs more, the more there are to attend to
# 190 r-frames with their prompts; fewer in float32, where the weights take the room.
_PREFIX_CACHE_BYTES = {torch.bfloat16: 1 << 30, torch.float32: 256 << 20}


@dataclass(eq=False)
class _Job:
    sequence: Sequence
    owner: str
    on_token: Callable[[], None]
    done: asyncio.Future[None]
    started: bool = False
    error: Exception | None = None


class Engine:
    def __init__(
        self, folder: Path, on_step: Callable[[], None] = lambda: None, warms_up: bool = True
    ) -> None:
        self._on_step = on_step
        # Only this thread spreads work over the cores. A second would get OpenMP workers of its own, and
        # with more workers than cores OpenMP puts them to sleep after every operation.
        self._thread = ThreadPoolExecutor(1)
        self.model, self._cache = self._thread.submit(_load, folder, warms_up).result()
        self._cores = ThreadPoolExecutor(CORES, initializer=_use_one_core)
        self._jobs: list[_Job] = []
        self._used_s: dict[str, float] = {}
        self._scheduler: asyncio.Task[None] | None = None

    async def run(self, sequence: Sequence, owner: str, on_token: Callable[[], None] = lambda: None) -> None:
        """Generate until the sequence finishes. `on_token` follows every token but the last."""
        job = _Job(sequence, owner, on_token, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        self._used_s.setdefault(owner, min(self._used_s.values(), default=0))
        if self._scheduler is None or self._scheduler.done():
            self._scheduler = asyncio.create_task(self._schedule())
        await job.done
        if sequence.prompt_length > 1:  # not a liveness probe
            telemetry.looked_up("prompt_tokens", sequence.cached, sequence.prompt_length - sequence.cached)

    async def _schedule(self) -> None:
        while jobs := self._live_jobs():
            jobs.sort(key=lambda job: self._used_s[job.owner])
            lengths, started = [len(job.sequence.generated) for job in jobs], time.perf_counter()
            await asyncio.get_running_loop().run_in_executor(self._thread, self._step, jobs)
            self._used_s[jobs[0].owner] += time.perf_counter() - started
            self._on_step()
            for job, length in zip(jobs, lengths, strict=True):
                if job.done.cancelled():
                    continue
                if job.error:
                    job.done.set_exception(job.error)
                elif job.sequence.finish_reason:
                    job.done.set_result(None)
                elif len(job.sequence.generated) > length:
                    job.on_token()
        memory.give_back()

    def _live_jobs(self) -> list[_Job]:
        self._jobs = [job for job in self._jobs if not job.done.done()]
        self._used_s = {job.owner: self._used_s[job.owner] for job in self._jobs}
        return list(self._jobs)

    @torch.inference_mode()
    def _step(self, jobs: list[_Job]) -> None:
        """The first job's owner has the turn. Its pictures come first, so that its prompts share a batch."""
        waiting = [job for job in jobs if not self.model.has_pictures(job.sequence)]
        if own := [job for job in waiting if job.owner == jobs[0].owner]:
            self._encode_pictures([*own, *(job for job in waiting if job not in own)])
        else:
            self._run_tokens(self._batch([job for job in jobs if job not in waiting]))

    def _encode_pictures(self, jobs: list[_Job]) -> None:
        """The next on all cores or, given enough of its size, one on each, so that no core waits."""
        scale = jobs[0].sequence.unseen[0].scale
        alike = {p.digest: (job, p) for job in jobs for p in job.sequence.unseen if p.scale == scale}
        if len(batch := list(alike.values())[:CORES]) < CORES:
            self._encode_picture(*batch[0])
        else:
            list(self._cores.map(self._encode_picture, *zip(*batch, strict=True)))

    @torch.inference_mode()
    def _encode_picture(self, job: _Job, picture: Picture) -> None:
        try:
            self.model.encode(picture)
        except Exception as error:
            job.error = error

    def _run_tokens(self, batch: dict[_Job, int]) -> None:
        try:
            self.model.step({job.sequence: count for job, count in batch.items()})
        except Exception as error:
            for job in batch:
                job.error = error
        for job in batch:
            if job.sequence.finish_reason:
                self._cache.store(job.sequence)
                del job.sequence.kv

    def _batch(self, ready: list[_Job]) -> dict[_Job, int]:
        """How many tokens each job runs. Those that are writing need one, and never wait for a prompt."""
        batch, left = {}, _STEP_TOKENS
        room = 2 * self.model.context_tokens - sum(job.sequence.max_length for job in ready if job.started)
        for job in sorted(ready, key=lambda job: not job.sequence.generated):
            sequence = job.sequence
            if left and not job.started and (room := room - sequence.max_length) >= 0:
                job.started, sequence.kv = True, self.model.empty_kv(sequence.max_length)
                self._cache.restore(sequence)
            if left and job.started:
                cost = 1 + sequence.computed // _TWICE_AS_DEAR_AT
                batch[job] = min(len(sequence.tokens) - sequence.computed, left // cost or 1)
                left = max(left - batch[job] * cost, 0)
        return batch


def _load(folder: Path, warms_up: bool) -> tuple[SmolVlm, PrefixCache]:
    model = SmolVlm(folder)
    if warms_up:
        model.warm_up()
    kv = model.empty_kv(1)
    return model, PrefixCache(kv, _PREFIX_CACHE_BYTES[kv.dtype])


def _use_one_core() -> None:
    torch.get_num_threads()  # a thread takes the process's count at its first call, which must come before
    torch.set_num_threads(1)
