"""A base for the models that only some videos need. Each is in memory only while it is in use."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from digvideo.wire.errors import InvalidRequest
from digvideo_server.core import memory
from digvideo_server.core.arrays import Tensors
from digvideo_server.core.concurrency import IdleTimer, yield_to_questions
from digvideo_server.media.workers import WORKERS
from digvideo_server.triton.cancellation import Ticket
from digvideo_server.triton.config import Config
from digvideo_server.triton.requests import Call, DecoupledModel

_KEPT_IDLE_S, _CALLS_FOR_A_GPU = 60, 32


class OnDemand[T](DecoupledModel):
    indexes = True  # then each call takes one core, and gives way to questions

    def load(self, weights: str) -> T:
        raise NotImplementedError

    def run(self, model: T, call: Call) -> Tensors:
        raise NotImplementedError

    def set_up(self, config: Config, name: str) -> None:
        self.config, self._loaded, self._loading = config, dict[str, T](), threading.Lock()
        self.gpu = next(iter(config.profile.decode_gpus), None)
        calls = WORKERS if self.gpu is None else _CALLS_FOR_A_GPU
        self._threads = ThreadPoolExecutor(calls, initializer=yield_to_questions if self.indexes else None)
        self._idle = IdleTimer(_KEPT_IDLE_S, self._unload)

    async def handle(self, call: Call) -> Tensors:
        if not (ticket := Ticket.named(call.id)):
            raise InvalidRequest("this model takes calls only from the server's own")
        with self._idle.held():  # or the next call would load a second copy beside this one's
            async with ticket.while_wanted():
                return await asyncio.wrap_future(self._threads.submit(self._run, call))

    def _run(self, call: Call) -> Tensors:
        with self._loading:
            if (model := self._loaded.get(weights := call.text("weights"))) is None:
                model = self._loaded[weights] = self.load(weights)
        reply = self.run(model, call)
        memory.give_back()
        return reply

    def _unload(self) -> None:
        self._loaded.clear()
        memory.give_back()
