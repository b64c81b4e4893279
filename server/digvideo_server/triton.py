"""Triton's Python API: requests in, responses out, and BLS calls."""

import asyncio
import json
import traceback
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as pb_utils
from numpy.typing import NDArray

from digvideo.errors import DigvideoError, ServerError, from_wire
from digvideo.wire import Progress, Reply
from digvideo_server.arrays import Tensors
from digvideo_server.calls.tensors import strings, text
from digvideo_server.concurrency import Report
from digvideo_server.config import BLS_THREADS, CONFIG_FILE, Config
from digvideo_server.draining import Activity

_bls_threads = ThreadPoolExecutor(BLS_THREADS)
# Before 24.12, Triton frees a tensor's array without the GIL, and so corrupts the heap, whenever its
# own threads drop the last reference. They do to a finished stream, unless we hold it for a while,
# and to an output that was not asked for, unless we leave it out.
_recent_streams: deque[object] = deque(maxlen=4 * BLS_THREADS)


def load_config(args: dict[str, str]) -> Config:
    return Config.model_validate_json((Path(args["model_repository"]).parent / CONFIG_FILE).read_bytes())


def tensors_of(request: Any) -> Tensors:
    return {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}


def response_of(outputs: Tensors) -> Any:
    return pb_utils.InferenceResponse([pb_utils.Tensor(name, array) for name, array in outputs.items()])


def json_output(reply: Reply) -> Tensors:
    return {"output": strings(reply.model_dump_json())}


async def infer(model: str, inputs: Tensors, output: str, *, decoupled: bool = False) -> NDArray[Any]:
    """Call another model of this server, for one output of its one response."""

    def call() -> NDArray[Any]:
        tensors = [pb_utils.Tensor(name, array) for name, array in inputs.items()]
        # Every output, for the reason above; and on the CPU, where a GPU model would not put them.
        request = pb_utils.InferenceRequest(
            model_name=model,
            inputs=tensors,
            requested_output_names=[],
            preferred_memory=pb_utils.PreferredMemory(pb_utils.TRITONSERVER_MEMORY_CPU, 0),
        )
        # Reading a decoupled model's responses blocks, which is why this is a thread and not async_exec.
        if decoupled:
            _recent_streams.append(stream := request.exec(decoupled=True))
            response, *_ = stream
        else:
            response = request.exec()
        if response.has_error():
            raise from_wire(response.error().message())
        # A copy, so that no array keeps Triton's shared memory alive.
        return np.array(pb_utils.get_output_tensor_by_name(response, output).as_numpy())

    try:
        return await asyncio.get_running_loop().run_in_executor(_bls_threads, call)
    except pb_utils.TritonModelException as error:
        raise ServerError(f"cannot call {model}: {error}") from error


class Call:
    """One request to a decoupled model."""

    def __init__(self, request: Any) -> None:
        self.inputs = tensors_of(request)
        self._requested = set(request.requested_output_names())
        self._sender = request.get_response_sender()

    def text(self, name: str, default: str = "") -> str:
        return text(self.inputs[name]) if name in self.inputs else default

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.inputs[name].item()) if name in self.inputs else default

    def send(self, outputs: Tensors) -> None:
        self._sender.send(self._response(outputs))

    def reporter(self, wanted: bool) -> Report:
        """Progress is opt-in, because HTTP's /generate takes exactly one response."""

        def report(stage: str, done: int, total: int) -> None:
            if wanted:
                message = {"progress": Progress(stage=stage, done=done, total=total).model_dump()}
                self.send({"output": strings(json.dumps(message))})

        return report

    def finish(self, outcome: Tensors | DigvideoError) -> None:
        if isinstance(outcome, DigvideoError):
            error = pb_utils.TritonError(outcome.to_wire(), getattr(pb_utils.TritonError, outcome.status))
            response = pb_utils.InferenceResponse(error=error)
        else:
            response = self._response(outcome)
        # An error sent apart from the final flag leaks the request inside an ensemble.
        self._sender.send(response, flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)

    def _response(self, outputs: Tensors) -> Any:
        return response_of({name: array for name, array in outputs.items() if name in self._requested})


class DecoupledModel:
    """A base for Python models whose requests overlap, which only decoupled models' do."""

    takes_new_requests = False  # True for those that clients call; they turn requests away while draining

    def initialize(self, args: dict[str, str]) -> None:
        self._activity = Activity(Path(args["model_repository"]).parent)
        self.set_up(load_config(args), args["model_name"])

    def set_up(self, config: Config, name: str) -> None:
        raise NotImplementedError

    async def handle(self, call: Call) -> Tensors:
        raise NotImplementedError

    async def execute(self, requests: list[Any]) -> None:
        await asyncio.gather(*(self._serve(Call(request)) for request in requests))

    async def _serve(self, call: Call) -> None:
        try:
            with self._activity.request(self.takes_new_requests):
                call.finish(await self.handle(call))
        except DigvideoError as error:
            if error.__cause__:
                pb_utils.Logger.log_warn(traceback.format_exc())
            call.finish(error)
        except Exception as error:
            pb_utils.Logger.log_error(traceback.format_exc())
            call.finish(ServerError(f"{type(error).__name__}: {error}"))
