"""Notice an LMM replica whose processes live but which has stopped answering.

A probe waits in the replica's queue like any request, so a late one proves nothing. Any work that the
engine gets done counts as an answer too, and only a silent replica is probed.
"""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
from pydantic import Field
from tritonclient.grpc import service_pb2, service_pb2_grpc

from digvideo.wire.errors import ServerUnavailable
from digvideo.wire.requests import Request
from digvideo_server.core.run_folder import TRITON_SOCKETS, silence_mark
from digvideo_server.triton.config import Config

# Silence is counted in rounds and not by the clock, which also runs while the whole server is suspended.
_SILENT_ROUNDS = 12
# A prompt of one token takes no room in a prefix cache, and is left out of its statistics.
_PROBE = {"text_input": b"a", "sampling_parameters": b'{"max_tokens": 1, "temperature": 0}'}


class _Environment(Request):
    DIGVIDEO_LMM_SILENCE_S: float = Field(180, gt=0)


def silence_limit_s() -> float:
    given = {name: os.environ[name] for name in _Environment.model_fields if name in os.environ}
    return _Environment.checked(given).DIGVIDEO_LMM_SILENCE_S


@contextmanager
def watching(config: Config, folder: Path, limit_s: float) -> Iterator[Callable[[], None]]:
    """A check to call often. It never blocks, and raises once a replica has been silent for the limit."""
    models = [] if config.store_only else config.profile.chat_models()
    names = [name for model in models for name in config.profile.replicas_of(model)]
    replicas = [_Replica(name, folder / silence_mark(name), config.lazy) for name in names]
    next_round = 0.0

    def check() -> None:
        nonlocal next_round
        if time.monotonic() < next_round:
            return
        next_round = time.monotonic() + limit_s / _SILENT_ROUNDS
        for replica in replicas:
            if (rounds := replica.count_silence()) > _SILENT_ROUNDS:
                raise ServerUnavailable(
                    f"the server stopped: {replica.name} gave no answer for {limit_s:g} s"
                )
            if rounds and (replica.probe is None or replica.probe.done()):
                replica.probe = threads.submit(replica.ask_for_a_token, channel)

    # The channel closes first, which ends the probes that are still waiting.
    with (
        ThreadPoolExecutor(len(replicas) or 1) as threads,
        grpc.insecure_channel(
            f"unix:{folder / TRITON_SOCKETS['grpc']}", [("grpc.enable_http_proxy", 0)]
        ) as channel,
    ):
        yield check


class _Replica:
    def __init__(self, name: str, mark: Path, asleep: bool) -> None:
        """One that is `asleep` has not loaded, and is left so until it has done some work."""
        self.name, self._mark, self._silent_rounds, self._asleep = name, mark, 0, asleep
        if asleep:
            mark.touch()
        self.probe: Future[None] | None = None

    def count_silence(self) -> int:
        """For how many rounds on end, this one included, it has done nothing."""
        try:
            self._mark.touch(exist_ok=False)
            self._silent_rounds, self._asleep = 0, False
        except FileExistsError:
            self._silent_rounds += not self._asleep
        return self._silent_rounds

    def ask_for_a_token(self, channel: grpc.Channel) -> None:
        request = service_pb2.ModelInferRequest(model_name=self.name)
        for name, value in _PROBE.items():
            request.inputs.add(name=name, datatype="BYTES", shape=[1]).contents.bytes_contents.append(value)
        for response in service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelStreamInfer(iter([request])):
            if not response.error_message:  # a refusal, as of a full queue, does not come from the engine
                self._mark.unlink(missing_ok=True)
