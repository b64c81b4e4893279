"""The gRPC port. It passes messages on as bytes, and reads none.

It needs no guard against web pages: a browser cannot send the `te` header that gRPC demands.
"""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import Any

import grpc
from tritonclient.grpc.service_pb2 import ModelStreamInferResponse

from digvideo.wire.errors import ServerUnavailable
from digvideo.wire.names import KEY_METADATA, SHUTTING_DOWN
from digvideo.wire.ports import Listening, Policy

_Code = grpc.StatusCode
_TRITON = "/inference.GRPCInferenceService/"
# With each one's reply while the server drains: `ready: false`, or `status: NOT_SERVING`.
_READINESS = {
    f"{_TRITON}ServerReady": b"",
    f"{_TRITON}ModelReady": b"",
    "/grpc.health.v1.Health/Check": b"\x08\x02",
}
_TURNED_AWAY = ModelStreamInferResponse(error_message=ServerUnavailable(SHUTTING_DOWN).to_wire())
_WHILE_DRAINING = _READINESS | {f"{_TRITON}ModelStreamInfer": _TURNED_AWAY.SerializeToString()}
_OPEN = {*_READINESS, f"{_TRITON}ServerLive"}
_DESCRIPTIONS = "ServerMetadata", "ModelMetadata", "ModelConfig", "ModelStatistics"
_KEYED = {_TRITON + name for name in ("ModelInfer", "ModelStreamInfer", *_DESCRIPTIONS)}
_NEEDS_KEY = f"this protocol is restricted; send the key as {KEY_METADATA}"
_ANY_SIZE = [("grpc.max_receive_message_length", -1)]
_SERVER_OPTIONS = [
    ("grpc.so_reuseport", 0),
    ("grpc.keepalive_time_ms", 60_000),  # so that the requests of a client whose host vanished are cancelled
]


async def start_grpc(address: str, triton: Path, terms: Listening, policy: Policy) -> Any:
    channel = grpc.aio.insecure_channel(f"unix:{triton}", [*_ANY_SIZE, ("grpc.enable_http_proxy", 0)])
    server = grpc.aio.server(handlers=[_Relay(channel, policy)], options=_ANY_SIZE + _SERVER_OPTIONS)
    try:
        if terms.tls_cert and terms.tls_key:
            pair = terms.tls_key.read_bytes(), terms.tls_cert.read_bytes()
            authority = terms.tls_client_ca.read_bytes() if terms.tls_client_ca else None
            server.add_secure_port(address, grpc.ssl_server_credentials([pair], authority, bool(authority)))
        else:
            server.add_insecure_port(address)
    except RuntimeError as error:
        raise ServerUnavailable(f"cannot listen on {address}") from error
    await server.start()
    return server


class _Relay(grpc.GenericRpcHandler):  # type: ignore[misc]
    def __init__(self, channel: Any, policy: Policy) -> None:
        self._channel, self._policy = channel, policy

    def service(self, details: Any) -> Any:
        # On the wire, a unary call is a stream of one message.
        return grpc.stream_stream_rpc_method_handler(partial(self._relay, details.method))

    async def _relay(self, method: str, requests: AsyncIterator[bytes], context: Any) -> None:
        metadata = dict(context.invocation_metadata())
        admitted = self._policy.admits(metadata.pop(KEY_METADATA, None))
        if method not in _OPEN and method not in _KEYED:
            await context.abort(_Code.PERMISSION_DENIED, "this call is restricted: nobody may make it")
        if method in _KEYED and not admitted:
            await context.abort(_Code.UNAUTHENTICATED, _NEEDS_KEY)
        if method in _WHILE_DRAINING and self._policy.draining:
            await context.write(_WHILE_DRAINING[method])
            return
        call = self._channel.stream_stream(method)(requests, metadata=tuple(metadata.items()))
        try:
            async for response in call:
                await context.write(response)
        except grpc.aio.AioRpcError as error:
            await context.abort(error.code(), error.details())
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():  # the client has gone
                raise
            await context.abort(_Code.UNAVAILABLE, "Triton ended the call before it had the request")
        finally:
            call.cancel()
