"""What the routes' bodies share, and how a route that reads its own body describes it."""

from typing import Any

from pydantic import Field

from digvideo.wire.requests import Request
from digvideo.wire.settings import CheckedSettings, Settings

BINARY = {"type": "string", "contentMediaType": "application/octet-stream"}


class Timed(Request):
    timeout_s: float | None = Field(None, gt=0)


class Tuned(Timed):
    """What goes with a question."""

    options: tuple[str, ...] = ()
    settings: CheckedSettings = Settings()


def body_of(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}
