"""The two applications: the API with its page, and the health checks and metrics for those who run it."""

from importlib.metadata import version
from typing import Any, NoReturn

from fastapi import APIRouter, FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from prometheus_client import generate_latest
from starlette.exceptions import HTTPException

from digvideo.apps.web import chat, files, page_files, page_routes, rest
from digvideo.apps.web.backend import Backend
from digvideo.apps.web.errors import Failure
from digvideo.apps.web.gate import Gate
from digvideo.apps.web.parameters import ChatRequest

_READY, _LIVE = ("/v2/health/ready", "/health"), "/v2/health/live"  # the second is where vLLM has it
_DESCRIPTION = "/openapi.json"


def api(gate: Gate, backend: Backend) -> FastAPI:
    app = _guarded(gate, backend, _DESCRIPTION, *page_files.FILES, openapi_url=_DESCRIPTION)
    described = APIRouter(  # the gate has checked the key, and shapes each failure
        dependencies=[Security(HTTPBearer(auto_error=False))], responses={"default": {"model": Failure}}
    )
    for module in (chat, files, rest, page_routes):
        described.include_router(module.routes)
    app.include_router(described)
    app.include_router(page_files.routes)
    own_body = ChatRequest.model_json_schema(ref_template="#/components/schemas/{model}")
    schemas = app.openapi()["components"]["schemas"]  # which FastAPI makes once, and keeps
    schemas |= own_body.pop("$defs") | schemas | {ChatRequest.__name__: own_body}
    return app


def probes(gate: Gate, backend: Backend, drain_s: float | None) -> FastAPI:
    """With `drain_s` it can be told to drain, which suits only a socket that is private."""
    app = _guarded(gate, backend, "/metrics", "/drain", openapi_url=None)

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(gate.metrics), media_type="text/plain")

    if drain_s is not None:

        @app.post("/drain")
        async def drain() -> None:
            await gate.drain(drain_s)

    return app


def _guarded(gate: Gate, backend: Backend, *open_paths: str, **options: Any) -> FastAPI:
    async def ready() -> Response:
        return Response(status_code=503 if gate.policy.draining or not await backend.is_ready() else 200)

    async def live() -> Response:
        return Response()

    app = FastAPI(
        title="digvideo",
        version=version("digvideo"),
        docs_url=None,  # those pages load scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError), _leave_to_the_gate),
        **options,
    )
    app.state.backend = backend
    app.add_middleware(gate.before, {*_READY, _LIVE, *open_paths})
    for path, probe in {**dict.fromkeys(_READY, ready), _LIVE: live}.items():
        app.get(path, include_in_schema=False)(probe)
    return app


async def _leave_to_the_gate(_: Request, error: Exception) -> NoReturn:
    raise error
