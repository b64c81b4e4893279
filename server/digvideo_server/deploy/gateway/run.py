"""Hold the ports while the models load, and then serve them."""

import asyncio
import socket
import threading
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path

from digvideo.wire.launch import Launch
from digvideo.wire.names import INNER_SOCKET, LOOPBACK, WEB_SOCKET
from digvideo.wire.ports import Listening, Policy, reserve
from digvideo_server.core.run_folder import TRITON_SOCKETS
from digvideo_server.deploy.gateway.grpc_port import start_grpc


class Gateway:
    def __init__(self, launch: Launch, folder: Path, stack: ExitStack) -> None:
        self._launch, self._folder, self._policy = launch, folder, Policy(launch.key())
        self._triton = {name: folder / path for name, path in TRITON_SOCKETS.items()}
        host = str(launch.host)
        wanted = {
            "grpc": (host, launch.grpc_port),
            "http": (LOOPBACK, launch.http_port),  # it has no TLS, so it never leaves the machine
            "metrics": (host, launch.metrics_port),
        }
        self._sockets = {
            name: reserve(stack.enter_context(socket.socket()), host, port)
            for name, (host, port) in wanted.items()
            if port is not None
        }
        if reserved := self._sockets.pop("grpc", None):
            self._grpc_address = f"{host}:{reserved.getsockname()[1]}"
        else:
            self._grpc_address = f"unix:{folder / 'gateway'}"
        self.address = self._grpc_address.replace("0.0.0.0:", f"{LOOPBACK}:")

    def open(self) -> threading.Thread:
        """Returns once every port listens. The thread ends only if serving fails."""
        listening = Future[None]()
        thread = threading.Thread(target=lambda: asyncio.run(self._serve(listening)), daemon=True)
        thread.start()
        listening.result()
        return thread

    def drain(self) -> None:
        """Turn new requests away, and wait for the web application's, each of which can make many calls."""
        self._policy.draining = True
        from digvideo_server.deploy.gateway.web_app import drain_web

        asyncio.run(drain_web(self._folder / WEB_SOCKET, self._launch.drain_s))

    async def _serve(self, listening: Future[None]) -> None:
        try:
            triton, inner = self._triton["grpc"], f"unix:{self._folder / INNER_SOCKET}"
            servers = [
                await start_grpc(self._grpc_address, triton, self._launch, self._policy),
                await start_grpc(inner, triton, Listening(), Policy(self._policy.key)),  # no TLS, no draining
            ]
            if self._sockets:  # a private server has none, and starts sooner without the import
                from digvideo_server.deploy.gateway.http_ports import serve_http
            for listener in self._sockets.values():
                listener.listen()
        except Exception as error:
            listening.set_exception(error)
            return
        listening.set_result(None)
        if self._sockets:
            await serve_http(self._sockets, self._triton, self._folder / WEB_SOCKET, self._policy)
        await servers[0].wait_for_termination()
