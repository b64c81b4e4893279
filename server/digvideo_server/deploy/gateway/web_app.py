"""The web application, if `digvideo serve` runs one beside this server. It has its own port and process."""

from pathlib import Path

import aiohttp


async def web_metrics(path: Path) -> bytes:
    return await _call(path, "GET", "/metrics", 5)


async def drain_web(path: Path, limit_s: float) -> None:
    """Returns once its running requests have ended. It keeps to the limit itself, unless it is stuck."""
    await _call(path, "POST", "/drain", limit_s + 10)


async def _call(path: Path, method: str, route: str, limit_s: float) -> bytes:
    connector, timeout = aiohttp.UnixConnector(str(path)), aiohttp.ClientTimeout(total=limit_s)
    try:
        async with (
            aiohttp.ClientSession(connector=connector, timeout=timeout, raise_for_status=True) as session,
            session.request(method, f"http://localhost{route}") as reply,
        ):
            return await reply.read()
    except (aiohttp.ClientError, TimeoutError):  # there is none, or it has gone
        return b""
