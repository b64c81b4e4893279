"""Continuous batching: requests join and leave the running batch between forward passes."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch

from digvideo.errors import InvalidRequest
from digvideo_server.local.lmm.prefix_cache import BLOCK_TOKENS, PrefixCache
from digvideo_server.local.lmm.sequence import Sequence
from digvideo_server.local.lmm.smolvlm import SmolVlm

_MAX_BATCH = 8
_PREFIX_CACHE_BYTES = 512 << 20


@dataclass(eq=False)
class _Job:
    sequence: Sequence
    on_token: Callable[[], None]
    done: asyncio.Future[None]
    error: Exception | None = None


class Engine:
    def __init__(self, model: SmolVlm) -> None:
        self.model = model
        self._cache = PrefixCache(model.empty_kv(BLOCK_TOKENS), _PREFIX_CACHE_BYTES)
        self._waiting: deque[_Job] = deque()
        self._scheduler: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)  # always the same one, so torch starts one set of workers

    async def run(self, sequence: Sequence, on_token: Callable[[], None] = lambda: None) -> None:
        """Generate until the sequence finishes. `on_token` follows every token but the last."""
        job = _Job(sequence, on_token, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._scheduler is None or self._scheduler.done():
            self._scheduler = asyncio.create_task(self._schedule())
        await job.done

    async def _schedule(self) -> None:
        running: list[_Job] = []
        while running or self._waiting:
            while self._waiting and self._fits([*running, self._waiting[0]]):
                running.append(self._waiting.popleft())
            try:
                await asyncio.get_running_loop().run_in_executor(self._thread, self._step, running)
            except Exception as error:
                for job in running:
                    job.error = error
            for job in running:
                if job.error:
                    job.done.set_exception(job.error)
                elif job.sequence.finish_reason:
                    job.done.set_result(None)
                else:
                    job.on_token()
            running = [job for job in running if not job.done.done()]

    def _fits(self, batch: list[_Job]) -> bool:
        tokens = sum(job.sequence.max_length for job in batch)
        return len(batch) <= _MAX_BATCH and tokens <= self.model.context_tokens

    @torch.inference_mode()
    def _step(self, batch: list[_Job]) -> None:
        inputs = {}
        for job in batch:
            sequence = job.sequence
            if not sequence.generated:
                sequence.kv = self.model.empty_kv(sequence.max_length)
                self._cache.restore(sequence)
            try:
                inputs[sequence] = self.model.embed(sequence)
            except InvalidRequest as error:  # a bad image fails only its own request
                job.error = error
        if inputs:
            self.model.step(list(inputs), list(inputs.values()))
        for sequence in inputs:
            if sequence.finish_reason:
                self._cache.store(sequence)
                del sequence.kv
