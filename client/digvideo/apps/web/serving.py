"""Serve the applications on a thread of their own, beside a server or in front of one elsewhere."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any, Literal

import uvicorn
from fastapi import FastAPI
from prometheus_client import disable_created_metrics

from digvideo.apps.web import app
from digvideo.apps.web.backend import Backend
from digvideo.apps.web.gate import Gate
from digvideo.sdk.addresses.reach import Reach
from digvideo.sdk.endpoint import Tls
from digvideo.sdk.runtime.launcher import LocalServer
from digvideo.wire.errors import ServerError, ServerUnavailable
from digvideo.wire.names import INNER_SOCKET, LOOPBACK, WEB_PORT, WEB_SOCKET
from digvideo.wire.ports import Listening, Policy, reserve

_IDLE_CONNECTION_S = 600  # longer than a client or a load balancer keeps one


class Web(ExitStack):
    """All that can be refused is refused as it is made, before a server takes minutes to load."""

    def __init__(self, terms: Listening, port: int | None, fetch_from: Sequence[str]) -> None:
        """With no port it takes the usual one or, if that is taken, a free one."""
        super().__init__()
        Tls(terms.tls_client_ca, terms.tls_cert, terms.tls_key).check()
        Reach.checked(True, fetch_from, None, None)
        self._terms, self._policy, self._fetch_from = terms, Policy(terms.key()), fetch_from
        self._reserved = None if port is None else self._reserve(port)
        self.url = ""

    def beside(self, server: LocalServer) -> None:
        """Its launcher shows our metrics with its own, and drains us before it drains Triton."""
        (probes := self.enter_context(socket.socket(socket.AF_UNIX))).bind(str(server.folder / WEB_SOCKET))
        self._start(f"unix:{server.folder / INNER_SOCKET}", False, probes, self._terms.drain_s)

    def before(self, address: str, metrics_port: int | None) -> None:
        self._start(address, None, None if metrics_port is None else self._reserve(metrics_port), None)

    def wait(self, limit_s: float | None) -> None:
        """Raises if serving has failed."""
        self._thread.join(limit_s)
        if not self._thread.is_alive():
            raise ServerError("the web port stopped; its log is above")

    def drain(self) -> None:
        asyncio.run_coroutine_threadsafe(self._gate.drain(self._terms.drain_s), self._loop).result()

    def _reserve(self, port: int) -> socket.socket:
        return reserve(self.enter_context(socket.socket()), str(self._terms.host), port)

    def _listen(self) -> socket.socket:
        """The usual port is tried only now that the server's own ports listen, and so count as taken."""
        try:
            (listener := self._reserved or self._reserve(WEB_PORT)).listen()
        except (ServerUnavailable, OSError) as error:
            if self._reserved:
                raise ServerUnavailable(
                    f"cannot listen on port {listener.getsockname()[1]}: {error}"
                ) from error
            (listener := self._reserve(0)).listen()
        return listener

    def _start(
        self, address: str, tls: Literal[False] | None, probes: socket.socket | None, drain_s: float | None
    ) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        backend = Backend(address, tls=tls, fetch_from=self._fetch_from)
        self._gate, listener, terms = Gate(self._policy, backend), self._listen(), self._terms
        secure = {
            "ssl_certfile": terms.tls_cert,
            "ssl_keyfile": terms.tls_key,
            "ssl_ca_certs": terms.tls_client_ca,
            "ssl_cert_reqs": ssl.CERT_REQUIRED if terms.tls_client_ca else ssl.CERT_NONE,
        }
        servers = {listener: _server(app.api(self._gate, backend), **secure)}
        if probes:
            probes.listen()
            servers[probes] = _server(app.probes(self._gate, backend, drain_s))
        self._loop = self.enter_context(closing(asyncio.new_event_loop()))
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=[_serve(servers, backend)], daemon=True
        )
        self._thread.start()
        self.callback(self._stop, list(servers.values()))
        host, port = listener.getsockname()
        self.url = f"{'https' if terms.tls_cert else 'http'}://{host.replace('0.0.0.0', LOOPBACK)}:{port}"

    def _stop(self, servers: list[uvicorn.Server]) -> None:
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._gate.drain(0), self._loop).result()
        for server in servers:
            server.should_exit = True
        self._thread.join()


def _server(application: FastAPI, **tls: Any) -> uvicorn.Server:
    """It keeps no log of requests: the server has one, and a path is the caller's own text."""
    return uvicorn.Server(
        uvicorn.Config(
            application,
            lifespan="off",
            ws="none",
            log_level="error",
            access_log=False,
            server_header=False,
            timeout_keep_alive=_IDLE_CONNECTION_S,
            timeout_graceful_shutdown=2,  # for the last bytes of responses that have ended
            **tls,
        )
    )


async def _serve(servers: dict[socket.socket, uvicorn.Server], backend: Backend) -> None:
    async with backend, asyncio.TaskGroup() as tasks:
        for listener, server in servers.items():
            tasks.create_task(server.serve([listener]))
