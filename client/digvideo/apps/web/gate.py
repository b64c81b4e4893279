"""What every request passes: the guard against web pages, the key, draining, the bound and the metrics."""

import asyncio
import time
from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from digvideo.apps.web.backend import Backend
from digvideo.apps.web.errors import Refusal, refusal_of
from digvideo.apps.web.exchange import Exchange
from digvideo.wire.errors import ServerBusy, ServerUnavailable
from digvideo.wire.names import SHUTTING_DOWN
from digvideo.wire.ports import Policy

_BUCKETS_S = 0.01, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800
_CLEARING_UP_S = 5


class Gate:
    def __init__(self, policy: Policy, backend: Backend) -> None:
        self.policy, self._backend, self.metrics = policy, backend, CollectorRegistry()
        self._running, self._most_running = set[asyncio.Future[None]](), 0
        self._count = Counter(
            "digvideo_http_requests", "Requests to the web port", ["route", "status"], registry=self.metrics
        )
        self._seconds = Histogram(
            "digvideo_http_request_seconds",
            "Time of a successful request to the web port",
            ["route"],
            registry=self.metrics,
            buckets=_BUCKETS_S,
        )
        running = Gauge("digvideo_http_running", "Requests that the web port holds", registry=self.metrics)
        running.set_function(lambda: len(self._running))

    def before(self, app: ASGIApp, open_paths: set[str]) -> ASGIApp:
        """Middleware. An open path needs no key, and is not counted."""

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            exchange, headers, started = (
                Exchange(scope, receive, send),
                Headers(scope=scope),
                time.monotonic(),
            )
            is_open = scope["path"] in open_paths
            try:
                if objection := self.policy.objection(_judged(scope, headers), scope["server"][0]):
                    raise Refusal(403, "forbidden", objection)
                if not is_open:
                    await self._admit(headers)
                work = exchange.start(app)
                if not is_open:
                    self._running.add(work)
                    work.add_done_callback(self._running.remove)
                await exchange.watch(work)
            except Exception as error:
                await exchange.refuse(refusal_of(error))
            if not is_open:
                self._record(scope, exchange.status, time.monotonic() - started)

        return guarded

    async def drain(self, limit_s: float) -> None:
        """Turn new requests away, and end those that still run after the limit."""
        self.policy.draining = True
        if self._running:
            await asyncio.wait(self._running, timeout=limit_s)
        if late := [work for work in self._running if work.cancel()]:
            await asyncio.wait(late, timeout=_CLEARING_UP_S)

    async def _admit(self, headers: Headers) -> None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if not self.policy.admits(token.strip() if scheme.lower() == "bearer" else None):
            raise Refusal(401, "invalid_api_key", "send the server's key as `Authorization: Bearer KEY`")
        # The server bounds questions and other calls apart. This also bounds what has not reached it yet.
        self._most_running = self._most_running or 2 * (await self._backend.capacity()).max_requests
        if self.policy.draining:
            raise ServerUnavailable(SHUTTING_DOWN)
        if len(self._running) >= self._most_running:
            raise ServerBusy(f"the web port has its limit of {self._most_running} requests; try again")

    def _record(self, scope: Scope, status: int, took_s: float) -> None:
        route = getattr(scope.get("route"), "name", "none")
        self._count.labels(route, status).inc()
        if status < 400:
            self._seconds.labels(route).observe(took_s)


def _judged(scope: Scope, headers: Headers) -> Mapping[str, str]:
    """A link on any site may open the page, which changes nothing by being opened. Its Host still counts."""
    opens_page = (scope["method"], scope["path"], headers.get("sec-fetch-dest")) == ("GET", "/", "document")
    return dict(headers) | {"sec-fetch-site": "none"} if opens_page else headers
