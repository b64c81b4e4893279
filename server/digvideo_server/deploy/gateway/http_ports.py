"""The HTTP and metrics ports: ASGI applications whose routes are the part of Triton's API that is open."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import aiohttp
import uvicorn
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from yarl import URL

from digvideo.wire.errors import ServerUnavailable
from digvideo.wire.names import KEY_HEADER, SHUTTING_DOWN
from digvideo.wire.ports import Policy
from digvideo_server.deploy.gateway.browsers import BrowserGuard
from digvideo_server.deploy.gateway.web_app import web_metrics

Endpoint = Callable[[Request], Awaitable[Response]]
_MODELS = "/v2/models/{model}", "/v2/models/{model}/versions/{version}"
_NOT_PASSED_ON = {"connection", "expect", "host", "keep-alive", "transfer-encoding", KEY_HEADER}


async def serve_http(
    sockets: Mapping[str, socket.socket], triton: Mapping[str, Path], web: Path, policy: Policy
) -> None:
    """Both mappings are by endpoint: `http`, `metrics`."""
    async with _relay(triton["http"]) as relay, _relay(triton["metrics"]) as relay_metrics:
        routes = {"http": _api(relay, policy), "metrics": _metrics(relay_metrics, web)}
        async with asyncio.TaskGroup() as servers:
            for name, listener in sockets.items():
                guard = Middleware(BrowserGuard, policy)
                app = Starlette(routes=_health(relay, policy) + routes[name], middleware=[guard])
                # Clients keep a connection between questions, and do not expect it to close.
                config = uvicorn.Config(
                    app, lifespan="off", log_level="error", ws="none", timeout_keep_alive=3600
                )
                servers.create_task(uvicorn.Server(config).serve([listener]))


def _health(relay: Endpoint, policy: Policy) -> list[Route]:
    async def ready(request: Request) -> Response:
        return Response(status_code=503) if policy.draining else await relay(request)

    return [
        Route("/v2/health/live", relay),
        *(Route(f"{path}/ready", ready) for path in ("/v2/health", *_MODELS)),
    ]


def _metrics(relay: Endpoint, web: Path) -> list[Route]:
    async def metrics(request: Request) -> Response:
        if not isinstance(reply := await relay(request), StreamingResponse):
            return reply
        pieces: list[Any] = [piece async for piece in reply.body_iterator]
        return Response(b"".join(pieces) + await web_metrics(web), reply.status_code, media_type="text/plain")

    return [Route("/metrics", metrics)]


def _api(relay: Endpoint, policy: Policy) -> list[Route]:
    async def keyed(request: Request) -> Response:
        if not policy.admits(request.headers.get(KEY_HEADER)):
            return JSONResponse(
                {"error": f"this API is restricted; send the key as the header {KEY_HEADER}"}, 403
            )
        if policy.draining and request.method == "POST":
            return _unavailable(SHUTTING_DOWN)
        return await relay(request)

    reads = ["/v2", *(model + part for model in _MODELS for part in ("", "/config", "/stats"))]
    calls = [model + part for model in _MODELS for part in ("/infer", "/generate", "/generate_stream")]
    return [Route(path, keyed) for path in reads] + [Route(path, keyed, methods=["POST"]) for path in calls]


@asynccontextmanager
async def _relay(triton: Path) -> AsyncIterator[Endpoint]:
    async with aiohttp.ClientSession(
        connector=aiohttp.UnixConnector(str(triton), limit=0, force_close=True),  # idle ones delay its exit
        timeout=aiohttp.ClientTimeout(total=None),
        auto_decompress=False,
        skip_auto_headers=["Accept-Encoding", "Content-Type"],
    ) as session:

        async def endpoint(request: Request) -> Response:
            return await _pass_on(session, request)

        yield endpoint


async def _pass_on(session: aiohttp.ClientSession, request: Request) -> Response:
    """It hangs up no sooner than the first response, before which Triton would leak the connection."""
    # Quoted again, so that Triton reads the very path that the route matched.
    url = URL.build(scheme="http", host="triton", path=quote(request.scope["path"]), encoded=True)
    body = request.stream() if request.method == "POST" else None
    headers = _passed_on(request.headers) if body else {}
    try:
        reply = await session.request(request.method, url, headers=headers, data=body)
    except aiohttp.ClientError:
        return _unavailable("the server did not answer")

    async def hang_up() -> None:
        reply.release()

    return StreamingResponse(
        reply.content.iter_any(), reply.status, _passed_on(reply.headers), background=BackgroundTask(hang_up)
    )


def _unavailable(why: str) -> Response:
    return JSONResponse({"error": ServerUnavailable(why).to_wire()}, 503)


def _passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _NOT_PASSED_ON}
