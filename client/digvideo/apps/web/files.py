"""OpenAI's files. A file is a stored video, and its id is the video's."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal, Self, get_args

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from digvideo.apps.web.backend import Sdk
from digvideo.apps.web.errors import invalid, unsupported
from digvideo.apps.web.exchange import declared_bytes, large_body
from digvideo.apps.web.forms import Form
from digvideo.apps.web.schemas import BINARY, body_of
from digvideo.wire import requests
from digvideo.wire.limits import MAX_BYTES
from digvideo.wire.replies import Video

routes = APIRouter(prefix="/v1/files", tags=["OpenAI"])
Purpose = Literal["user_data", "vision", "assistants"]  # those that mean an input to a model
_FORM = {
    "type": "object",
    "properties": {"file": BINARY, "purpose": {"enum": get_args(Purpose)}},
    "required": ["file"],
}


class File(BaseModel):
    id: str
    object: Literal["file"] = "file"
    bytes: int
    filename: str
    created_at: int = 0  # the store keeps neither this nor the purpose
    purpose: Purpose = "user_data"
    status: Literal["processed"] = "processed"
    video: Video

    @classmethod
    def of(cls, video: Video) -> Self:
        return cls(id=video.video_id, bytes=video.size_bytes, filename=video.name, video=video)


class Page(requests.Request):
    after: str | None = None
    limit: int = Field(10_000, ge=1, le=10_000)
    purpose: Purpose | None = None


class Files(BaseModel):
    object: Literal["list"] = "list"
    data: list[File]
    has_more: bool


class Deleted(BaseModel):
    id: str
    object: Literal["file"] = "file"
    deleted: Literal[True] = True


@routes.post("", openapi_extra=body_of("multipart/form-data", _FORM))
async def create_file(request: Request, sdk: Sdk) -> File:
    """Upload a video."""

    async def content() -> AsyncIterator[bytes]:
        async for piece in form.content(body):
            yield piece
        if form.field("purpose") not in ("", *get_args(Purpose)):
            raise unsupported("purpose", f"must be one of {', '.join(get_args(Purpose))}")

    form, body = Form(request.headers.get("content-type", ""), ["purpose"]), large_body(request, MAX_BYTES)
    file = File.of(await sdk.store(content(), declared_bytes(request.headers), lambda: form.filename))
    return file.model_copy(update={"purpose": form.field("purpose") or file.purpose})


@routes.get("")
async def list_files(page: Annotated[Page, Query()], sdk: Sdk) -> Files:
    """The stored videos, by name."""
    videos = await sdk.list()
    if page.after not in (ids := [None, *(video.video_id for video in videos)]):
        raise invalid("after", "names no file")
    rest = videos[ids.index(page.after) :]
    return Files(data=[File.of(video) for video in rest[: page.limit]], has_more=len(rest) > page.limit)


@routes.get("/{file_id}")
async def retrieve_file(file_id: str, sdk: Sdk) -> File:
    return File.of(await sdk.status(file_id))


@routes.delete("/{file_id}")
async def delete_file(file_id: str, sdk: Sdk) -> Deleted:
    await sdk.remove(file_id)
    return Deleted(id=file_id)
