"""The requests that the `videos` model takes."""

from typing import Annotated, ClassVar

from pydantic import Base64Bytes, Field

from digvideo.names import Method
from digvideo.wire import Request, Settings

MAX_FRAMES_PER_FETCH = 256


class Action(Request):
    action: ClassVar[str]
    repeatable: ClassVar[bool] = True  # whether sending it twice is the same as sending it once


class Offer(Action):
    """Name a file. The reply is the video if the server needs no bytes, or else an upload to fill."""

    action = "offer"
    video_id: str
    name: str = Field(max_length=1024)
    path: str | None = Field(None, max_length=4096)
    size_bytes: int = Field(0, ge=0)  # lets the server refuse at once what it has no room for


class Write(Action):
    """Add the `data` tensor to an upload. HTTP clients, which can send only text, fill `base64`."""

    action = "write"
    upload_id: str
    offset: int = Field(ge=0)
    base64: Base64Bytes = b""


class Commit(Action):
    action = "commit"
    upload_id: str
    video_id: str
    name: str = Field(max_length=1024)


class Index(Action):
    action = "index"
    video_id: str
    method: Method = "dig"


class Status(Action):
    action = "status"
    video_id: str


class Fetch(Action):
    """The reply has the first eight frames or more: as many as fit."""

    action = "frames"
    video_id: str
    times_s: tuple[Annotated[float, Field(ge=0)], ...] = Field(max_length=MAX_FRAMES_PER_FETCH)
    max_pixels: int | None = Field(None, ge=1)


class Cover(Action):
    action = "coverage"
    video_id: str
    settings: Settings = Settings()


class List(Action):
    action = "list"


class Remove(Action):
    action = "remove"
    repeatable = False
    video_id: str


class GetCapacity(Action):
    action = "capacity"


class CheckModels(Action):
    action = "check"


class MakeDemo(Action):
    action = "demo"
    repeatable = False
