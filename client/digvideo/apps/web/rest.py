"""The SDK's methods as plain routes. One that takes an address takes it in the body, which nobody logs."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, RootModel

from digvideo.apps.web import clips
from digvideo.apps.web.backend import Sdk, on_progress
from digvideo.apps.web.errors import invalid
from digvideo.apps.web.events import EVENT_STREAM, Emit, Events, event
from digvideo.apps.web.exchange import declared_bytes, large_body
from digvideo.apps.web.schemas import BINARY, Timed, Tuned, body_of
from digvideo.sdk.subtitles import write_subtitles
from digvideo.wire import replies, requests
from digvideo.wire.limits import MAX_BYTES, MAX_DURATION_S
from digvideo.wire.names import Method, QueryType
from digvideo.wire.replies import Progress, Reply, Result, Selection, Token, Transcript, Video
from digvideo.wire.settings import MOST_FRAMES, CheckedSettings, Settings, Use
from digvideo.wire.video_requests import MAX_FRAMES_PER_FETCH

routes = APIRouter(prefix="/api", tags=["SDK"])
routes.include_router(clips.routes)
VideoGiven = Annotated[str, Field(description="A video id, or an http(s) or s3 address.")]
_OR_EVENTS: Any = {200: {"content": {EVENT_STREAM: {}}}}
_EVENT_NAMES: dict[type, str] = {Progress: "progress", Token: "token"}
_INERT = {"content-security-policy": "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"}

type Tell = Callable[[Reply], None]


class Upload(requests.Request):
    name: str = Field("video", max_length=1024)


class Add(Timed):
    video: VideoGiven
    method: Method = "dig"
    use: Use = None
    subtitles: Transcript | None = None


class Ask(Tuned, requests.Conversation):
    video: VideoGiven
    question: str

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self if name != "settings"} | dict(self.settings)


class Search(Timed):
    query: str
    videos: list[VideoGiven] | None = None
    limit: int = 10
    use: Use = None
    answer: bool = False


class Classify(Timed):
    question: str
    method: Method = "dig"


class Classified(Reply):
    query_type: QueryType


class Fetch(Timed):
    video: VideoGiven
    times_s: list[float] = Field(max_length=MAX_FRAMES_PER_FETCH)
    max_pixels: int | None = None


class Moment(Timed):
    time_s: float
    max_pixels: int | None = None


class Format(Timed):
    format: Literal["json", "srt", "vtt", "txt"] = "json"


class Cover(requests.Request):
    video: VideoGiven
    settings: CheckedSettings = Settings()


@routes.post("/videos", status_code=201, openapi_extra=body_of("application/octet-stream", BINARY))
async def upload(request: Request, given: Annotated[Upload, Query()], sdk: Sdk) -> Video:
    """Store the video that is the body."""
    return await sdk.store(
        large_body(request, MAX_BYTES), declared_bytes(request.headers), lambda: given.name
    )


@routes.get("/videos")
async def list_videos(sdk: Sdk) -> replies.Videos:
    return replies.Videos(videos=await sdk.list())


@routes.get("/videos/{video_id}")
async def status(video_id: str, sdk: Sdk) -> Video:
    return await sdk.status(video_id)


@routes.delete("/videos/{video_id}", status_code=204)
async def remove(video_id: str, sdk: Sdk) -> None:
    await sdk.remove(video_id)


@routes.get("/videos/{video_id}/transcript", response_model=Transcript, responses=_OR_EVENTS)
async def transcript(request: Request, video_id: str, given: Annotated[Format, Query()], sdk: Sdk) -> Any:
    """What is said, as JSON or as a file of subtitles."""
    if given.format == "json":
        return await _reply(request, lambda: sdk.transcript(video_id, timeout_s=given.timeout_s))
    text = write_subtitles(await sdk.transcript(video_id, timeout_s=given.timeout_s), given.format)
    return Response(text, media_type="text/vtt" if given.format == "vtt" else "text/plain")


@routes.get("/videos/{video_id}/chapters", response_model=replies.Chapters, responses=_OR_EVENTS)
async def chapters(request: Request, video_id: str, given: Annotated[Timed, Query()], sdk: Sdk) -> Any:
    return await _reply(request, lambda: sdk.chapters(video_id, timeout_s=given.timeout_s))


@routes.get(
    "/videos/{video_id}/frame", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
async def frame(video_id: str, given: Annotated[Moment, Query()], sdk: Sdk) -> Response:
    """The frame that is shown at a time."""
    shown = sdk.frames(video_id, [given.time_s], max_pixels=given.max_pixels, timeout_s=given.timeout_s)
    (only,) = [one async for one in shown]
    return Response(only.jpeg, media_type="image/jpeg")


@routes.post("/frames")
async def frames(given: Fetch, sdk: Sdk) -> replies.Frames:
    """The frames that are shown at several times, as JPEG files in URL-safe base64."""
    return replies.Frames(frames=[one async for one in sdk.frames(**dict(given))])


@routes.post("/add", response_model=replies.IndexedVideo, responses=_OR_EVENTS)
async def add(request: Request, given: Add, sdk: Sdk) -> Any:
    """Make a video's tracks now, rather than at its first question."""
    return await _reply(request, lambda: sdk.add(**dict(given)))


@routes.post("/ask", response_model=Result, responses=_OR_EVENTS)
async def ask(request: Request, given: Ask, sdk: Sdk) -> Any:
    async def streamed(tell: Tell) -> None:
        async with aclosing(sdk.stream(**given.arguments())) as steps:
            async for step in steps:
                if not isinstance(step, Progress):  # which has been told already
                    tell(step)

    return _events(request, streamed) or await sdk.ask(**given.arguments())


@routes.post("/select", response_model=Selection, responses=_OR_EVENTS)
async def select(request: Request, given: Ask, sdk: Sdk) -> Any:
    """Choose the evidence for a question, for a model of your own."""
    return await _reply(request, lambda: sdk.select(**given.arguments()))


@routes.post("/search", response_model=replies.Hits, responses=_OR_EVENTS)
async def search(request: Request, given: Search, sdk: Sdk) -> Any:
    """Find moments in every indexed video, or in those that are named."""
    return await _reply(request, lambda: sdk.search(**dict(given)))


@routes.post("/classify")
async def classify(given: Classify, sdk: Sdk) -> Classified:
    return Classified(query_type=await sdk.classify(**dict(given)))


@routes.post("/coverage", response_model=replies.Coverage, responses=_OR_EVENTS)
async def coverage(request: Request, given: Cover, sdk: Sdk) -> Any:
    return await _reply(request, lambda: sdk.coverage(given.video, **given.settings))


@routes.post("/report", response_class=Response, responses={200: {"content": {"text/html": {}}}})
async def report(given: Result | Selection, sdk: Sdk) -> Response:
    """The page that shows what a result of `ask` or `select` rests on."""
    if not (0 < given.duration_s <= MAX_DURATION_S and len(given.frames_s) <= MOST_FRAMES):
        raise invalid(None, "the body must be a result of /api/ask or /api/select")
    return Response(await sdk.report(given), headers=_INERT, media_type="text/html")


@routes.get("/capacity")
async def capacity(sdk: Sdk) -> replies.Capacity:
    return await sdk.capacity()


@routes.post("/checks")
async def check_models(sdk: Sdk) -> replies.Checks:
    """Give each of the server's models an input whose right output is known."""
    return replies.Checks(checks=list(await sdk.check_models()))


@routes.post("/demo", status_code=201)
async def make_demo(sdk: Sdk) -> Video:
    """Make and store a new two-minute video of photographs."""
    return await sdk.make_demo()


async def _reply(request: Request, work: Callable[[], Awaitable[Reply]]) -> Reply | Events:
    async def streamed(tell: Tell) -> None:
        tell(await work())

    return _events(request, streamed) or await work()


def _events(request: Request, work: Callable[[Tell], Awaitable[None]]) -> Events | None:
    """The work's progress and all that it tells, for a caller who asks for events."""

    async def run(emit: Emit) -> None:
        def tell(step: Reply) -> None:
            emit(event(RootModel[Any]({_EVENT_NAMES.get(type(step), "result"): step})))

        on_progress.set(tell)
        await work(tell)

    return Events(run) if EVENT_STREAM in request.headers.get("accept", "") else None
