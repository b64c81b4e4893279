"""Calls to Triton over gRPC, and the one place where its errors become ours."""

import json
from collections.abc import Callable, Sequence
from typing import TypeVar

import grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

from digvideo.errors import AccessDenied, DigvideoError, ServerUnavailable, from_wire
from digvideo.names import KEY_HEADER, KEY_VARIABLE
from digvideo.wire import Progress, Reply

R = TypeVar("R", bound=Reply)
Input = str | bytes | bool | Sequence[str]
_LENGTH_PREFIX_BYTES = 4  # before each element of a serialized BYTES tensor


class Transport:
    def __init__(self, address: str, key: str | None, on_progress: Callable[[Progress], None]) -> None:
        self._address = address
        self._on_progress = on_progress
        self._metadata = [(f"triton-grpc-protocol-{KEY_HEADER}", key)] if key else []
        # gRPC would otherwise send even loopback traffic, videos and all, to $http_proxy.
        on_loopback = address.startswith(("localhost:", "127.", "[::1]:"))
        options = {"grpc.max_receive_message_length": -1, "grpc.enable_http_proxy": int(not on_loopback)}
        self._channel = grpc.insecure_channel(address, list(options.items()))
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(self._channel)

    def close(self) -> None:
        self._channel.close()

    def is_ready(self, model: str) -> bool:
        try:
            return bool(self._stub.ModelReady(service_pb2.ModelReadyRequest(name=model), timeout=5).ready)
        except grpc.RpcError:
            return False

    def call(self, model: str, reply: type[R], **inputs: Input) -> R:
        request = service_pb2.ModelInferRequest(model_name=model)
        request.inputs.extend(_tensor(name, value) for name, value in inputs.items())
        # Decoupled models refuse unary calls, so each request gets a stream of its own.
        stream = self._stub.ModelStreamInfer(iter([request]), metadata=self._metadata)
        result = None
        try:
            for response in stream:
                if response.error_message:
                    raise from_wire(response.error_message)
                for output in response.infer_response.raw_output_contents:
                    message = output[_LENGTH_PREFIX_BYTES:]
                    if message.startswith(b'{"progress":'):
                        self._on_progress(Progress(**json.loads(message)["progress"]))
                    else:
                        result = reply.model_validate_json(message)
        except grpc.RpcError as error:
            raise self._translate(error) from error
        finally:
            stream.cancel()
        if result is None:
            raise ServerUnavailable(f"the server at {self._address} closed the call without a reply")
        return result

    def _translate(self, error: grpc.RpcError) -> DigvideoError:
        if "protocol is restricted" in error.details():  # Triton says so with the code UNAVAILABLE
            return AccessDenied(f"the server at {self._address} needs its key; set {KEY_VARIABLE} to it")
        if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
            return ServerUnavailable(
                f"no server answers at {self._address}; check the address, or start one with `digvideo serve`"
            )
        return from_wire(error.details())


def _tensor(name: str, value: Input) -> service_pb2.ModelInferRequest.InferInputTensor:
    tensor = service_pb2.ModelInferRequest.InferInputTensor
    if isinstance(value, bool):
        return tensor(name=name, datatype="BOOL", shape=[1], contents={"bool_contents": [value]})
    items = [value] if isinstance(value, str | bytes) else value
    encoded = [item.encode() if isinstance(item, str) else item for item in items]
    return tensor(name=name, datatype="BYTES", shape=[len(encoded)], contents={"bytes_contents": encoded})
