"""The page's own files. They hold nothing of the library, and are served without the key, to ask for it."""

import json
from pathlib import Path

from fastapi import APIRouter, Request, Response

from digvideo import sdk
from digvideo.apps.stages import STAGES

_FOLDER = Path(__file__).with_name("page")
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",  # a frame is fetched with the key, which an <img> cannot send
    "media-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types timeline",
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-cache",
}


def _read() -> dict[str, bytes]:
    own = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _TYPES}
    of_the_report = {f"style/{path.name}": path for path in Path(sdk.__file__).parent.glob("*.css")}
    return {f"/page/{name}": path.read_bytes() for name, path in (own | of_the_report).items()} | {
        "/": (_FOLDER / "index.html").read_bytes(),
        "/page/stages.js": f"export default {json.dumps(STAGES)};".encode(),
    }


async def _serve(request: Request) -> Response:
    path = request.scope["path"]
    return Response(FILES[path], headers=_HEADERS, media_type=_TYPES.get(Path(path).suffix, "text/html"))


FILES, routes = _read(), APIRouter()
for _path in FILES:
    routes.add_route(_path, _serve, ["GET"], include_in_schema=False)
