"""Triton's Python API: requests in, responses out."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import triton_python_backend_utils as pb_utils

from digvideo.wire.errors import DigvideoError
from digvideo.wire.replies import Progress, Reply
from digvideo_server.core.arrays import Tensors
from digvideo_server.core.concurrency import Report
from digvideo_server.core.failures import outcome_of
from digvideo_server.models.tensors import strings, text
from digvideo_server.triton import metrics
from digvideo_server.triton.config import CONFIG_FILE, Config

_threads = ThreadPoolExecutor(64)  # asyncio's own few would let large files hold up every other request


def load_config(args: dict[str, str]) -> Config:
    return Config.model_validate_json((Path(args["model_repository"]).parent / CONFIG_FILE).read_bytes())


def tensors_of(request: Any) -> Tensors:
    return {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}


def response_of(outcome: Tensors | DigvideoError) -> Any:
    if isinstance(outcome, DigvideoError):
        code = getattr(pb_utils.TritonError, outcome.status)
        return pb_utils.InferenceResponse(error=pb_utils.TritonError(outcome.to_wire(), code))
    return pb_utils.InferenceResponse([pb_utils.Tensor(name, array) for name, array in outcome.items()])


def json_output(reply: Reply) -> Tensors:
    return {"output": strings(reply.model_dump_json())}


class Call:
    """One request to a decoupled model."""

    def __init__(self, request: Any) -> None:
        self.id: str = request.request_id()
        self._request, self.inputs = request, tensors_of(request)  # the arrays lie in its memory
        self.requested = set(request.requested_output_names())
        self._sender, self._finished = request.get_response_sender(), False

    def text(self, name: str, default: str = "") -> str:
        return text(self.inputs[name]) if name in self.inputs else default

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.inputs[name].item()) if name in self.inputs else default

    def is_cancelled(self) -> bool:
        return bool(self._sender.is_cancelled())

    def is_wanted(self) -> bool:
        """For a thread, which may outlive the call."""
        return not (self._finished or self.is_cancelled())

    def send(self, outputs: Tensors) -> None:
        self._sender.send(self._response(outputs))

    def send_event(self, name: str, event: Reply) -> None:
        self.send({"output": strings(json.dumps({name: event.model_dump()}))})

    def reporter(self, wanted: bool) -> Report:
        """Progress is opt-in, because HTTP's /generate takes exactly one response."""

        def report(stage: str, done: int, total: int) -> None:
            if wanted:
                self.send_event("progress", Progress(stage=stage, done=done, total=total))

        return report

    def finish(self, outcome: Tensors | DigvideoError | None) -> None:
        # An error sent apart from the final flag leaks the request inside an ensemble.
        response, self._finished = None if outcome is None else self._response(outcome), True
        self._sender.send(response, flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)

    def _response(self, outcome: Tensors | DigvideoError) -> Any:
        if not isinstance(outcome, DigvideoError):  # only what was asked for; see bls.py
            outcome = {name: array for name, array in outcome.items() if name in self.requested}
        return response_of(outcome)


class DecoupledModel:
    """A base for Python models whose requests overlap, which only decoupled models' do."""

    def initialize(self, args: dict[str, str]) -> None:
        metrics.connect()
        self._loop, self._serving = asyncio.new_event_loop(), set[asyncio.Task[None]]()
        self._loop.set_default_executor(_threads)
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.set_up(load_config(args), args["model_name"])

    def set_up(self, config: Config, name: str) -> None:
        raise NotImplementedError

    async def handle(self, call: Call) -> Tensors | DigvideoError | None:
        """The last response; None if the model sends that itself."""
        raise NotImplementedError

    def execute(self, requests: list[Any]) -> None:
        """Not a coroutine: Triton logs an error for one that ends at once, and never frees it."""
        for request in requests:
            self._loop.call_soon_threadsafe(self._begin, Call(request))

    def _begin(self, call: Call) -> None:
        self._serving.add(task := asyncio.create_task(self._serve(call)))
        task.add_done_callback(self._serving.discard)

    async def _serve(self, call: Call) -> None:
        if (outcome := await outcome_of(self.handle(call))) is not None:
            call.finish(outcome)
