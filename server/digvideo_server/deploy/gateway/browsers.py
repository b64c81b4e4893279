"""Keep web pages from using a browser as their way in."""

from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from digvideo.wire.ports import Policy


@dataclass
class BrowserGuard:
    """ASGI middleware, so it covers every route of any application behind it."""

    app: ASGIApp
    policy: Policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        objection = self.policy.objection(Headers(scope=scope), scope["server"][0])
        await (JSONResponse({"error": objection}, 403) if objection else self.app)(scope, receive, send)
