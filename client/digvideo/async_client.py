"""The SDK. client.py derives the blocking `Client` from it."""

import builtins
import os
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import ClassVar, Literal, Self, TypedDict, Unpack

from digvideo import actions
from digvideo.endpoint import Endpoint, Tls
from digvideo.exchange import Exchange
from digvideo.files import existing_file, names_id
from digvideo.names import Method, QueryType, QueryTypeSetting, Refinement, Reward
from digvideo.transport import Input, Transport
from digvideo.upload import upload
from digvideo.waiting import Asyncio
from digvideo.wire import (
    Capacity,
    Check,
    Checks,
    Coverage,
    Frame,
    Frames,
    IndexedVideo,
    Progress,
    Query,
    Question,
    Reply,
    Result,
    Selection,
    Settings,
    Token,
    Video,
    Videos,
)
lazy from digvideo.report.page import PICTURE_PIXELS, render  # loads Jinja

VideoLike = Video | str | os.PathLike[str]  # a video, its id, or its file


class SettingsArguments(TypedDict, total=False):
    method: Method
    frames: int | None
    query_type: QueryTypeSetting
    window: int | None
    shortlist: int | None
    refinement: Refinement | None
    max_tokens: int | None
    reward: Reward | None
    reward_model: Literal["reward", "lmm"] | None
    r_frames: int | None
    r_frame_fps: float | None
    fps: float | None


class BaseClient:
    _wait: ClassVar[Asyncio]

    def __init__(
        self,
        address: str | None = None,
        *,
        api_key: str | None = None,
        tls: Tls | Literal[False] | None = None,
        timeout_s: float | None = None,
        retries: int = 4,
        on_progress: Callable[[Progress], None] = lambda _: None,
    ) -> None:
        self._transport = Transport(Endpoint.find(address, api_key, tls), self._wait)
        self._timeout_s, self._retries, self._on_progress = timeout_s, retries, on_progress

    def _exchange(self, timeout_s: float | None = None) -> Exchange:
        timeout_s = self._timeout_s if timeout_s is None else timeout_s
        return Exchange(self._transport, timeout_s, self._retries, self._on_progress)


class AsyncClient(BaseClient):
    """A connection to a digvideo server. Cancelling a call stops the server's work on it."""

    _wait = Asyncio()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.close()

    async def is_ready(self) -> bool:
        """Whether a server answers and can take questions."""
        return await self._transport.is_ready("videos")

    async def upload(self, file: str | os.PathLike[str], *, timeout_s: float | None = None) -> Video:
        """Give the server a video. No bytes are sent that it has, or can read from the file itself."""
        return await upload(self._exchange(timeout_s), existing_file(file))

    async def add(
        self, video: VideoLike, *, method: Method = "dig", timeout_s: float | None = None
    ) -> IndexedVideo:
        """Upload a video and find its scenes now, rather than at its first localized question."""
        Settings.checked({"method": method})
        exchange = self._exchange(timeout_s)
        return await exchange.act(
            actions.Index(video_id=await _id(exchange, video), method=method), IndexedVideo
        )

    async def ask(
        self,
        video: VideoLike,
        question: str,
        options: Sequence[str] | None = None,
        *,
        timeout_s: float | None = None,
        **settings: Unpack[SettingsArguments],
    ) -> Result:
        """Answer a question. With options, `choice` is the index of the one chosen."""
        exchange = self._exchange(timeout_s)
        return await exchange.call("dig", Result, await _inputs(exchange, video, question, options, settings))

    async def stream(
        self,
        video: VideoLike,
        question: str,
        options: Sequence[str] | None = None,
        *,
        timeout_s: float | None = None,
        **settings: Unpack[SettingsArguments],
    ) -> AsyncGenerator[Progress | Token | Result]:
        """`ask` as it happens: each stage's `Progress`, the answer `Token` by `Token`, then the `Result`."""
        exchange = self._exchange(timeout_s)
        inputs = await _inputs(exchange, video, question, options, settings)
        async with aclosing(exchange.events("dig", Result, inputs | {"stream": True})) as events:
            async for event in events:
                yield event

    async def select(
        self,
        video: VideoLike,
        question: str,
        options: Sequence[str] | None = None,
        *,
        timeout_s: float | None = None,
        **settings: Unpack[SettingsArguments],
    ) -> Selection:
        """Choose the frames for a question, for a model of your own to answer from."""
        exchange = self._exchange(timeout_s)
        inputs = await _inputs(exchange, video, question, options, settings)
        return await exchange.call("dig", Selection, inputs | {"answer": False})

    async def classify(
        self, question: str, *, method: Method = "dig", timeout_s: float | None = None
    ) -> QueryType:
        """Whether a question is about the whole video ("global") or parts of it ("localized")."""
        inputs = _question_inputs(question, None, {"method": method})
        return (await self._exchange(timeout_s).call("divide", Query, inputs)).query_type

    async def frames(
        self,
        video: VideoLike,
        times_s: Sequence[float],
        *,
        max_pixels: int | None = None,
        timeout_s: float | None = None,
    ) -> AsyncGenerator[Frame]:
        """The frames shown at these times, as JPEG files at display size unless that is over `max_pixels`."""
        exchange, done = self._exchange(timeout_s), 0
        video_id = await _id(exchange, video)
        while len(next_s := times_s[done : done + actions.MAX_FRAMES_PER_FETCH]):
            fetch = actions.Fetch.checked({"video_id": video_id, "times_s": next_s, "max_pixels": max_pixels})
            for frame in (await exchange.act(fetch, Frames)).frames:
                done += 1
                yield frame

    async def report(self, selection: Selection, *, timeout_s: float | None = None) -> str:
        """One self-contained HTML page with the answer, a timeline, the frames and the timings."""
        video_id, times_s = selection.video_id, selection.frames_s
        frames = AsyncClient.frames(self, video_id, times_s, max_pixels=PICTURE_PIXELS, timeout_s=timeout_s)
        return render(selection, [frame async for frame in frames])

    async def coverage(self, video: VideoLike, **settings: Unpack[SettingsArguments]) -> Coverage:
        """The paper's LoC and GlC, for the r-frames that these settings give."""
        checked, exchange = Settings.checked(dict(settings)), self._exchange()
        return await exchange.act(
            actions.Cover(video_id=await _id(exchange, video), settings=checked), Coverage
        )

    async def capacity(self) -> Capacity:
        """How many questions at once keep the server busy, and how many it takes."""
        return await self._exchange().act(actions.GetCapacity(), Capacity)

    async def check_models(self) -> Sequence[Check]:
        """Give each of the server's models an input whose right output is known."""
        return (await self._exchange().act(actions.CheckModels(), Checks)).checks

    async def make_demo(self) -> Video:
        """Have the server make and store a new two-minute video of photographs."""
        return await self._exchange().act(actions.MakeDemo(), Video)

    async def status(self, video_id: str) -> Video:
        """What the server knows of a video."""
        return await self._exchange().act(actions.Status(video_id=video_id), Video)

    async def list(self) -> builtins.list[Video]:
        """The server's videos, by name."""
        return (await self._exchange().act(actions.List(), Videos)).videos

    async def remove(self, video: Video | str) -> None:
        """Delete a video and its indexes. A file that the server reads where it lies is left alone."""
        video_id = video.video_id if isinstance(video, Video) else video
        await self._exchange().act(actions.Remove(video_id=video_id), Reply)


async def _id(exchange: Exchange, video: VideoLike) -> str:
    if isinstance(video, Video):
        return video.video_id
    if isinstance(video, str) and names_id(video):
        return video
    return (await upload(exchange, existing_file(video))).video_id


async def _inputs(
    exchange: Exchange,
    video: VideoLike,
    question: str,
    options: Sequence[str] | None,
    settings: SettingsArguments,
) -> dict[str, Input]:
    inputs = _question_inputs(question, options, settings)  # first, so that a typo costs no upload
    return inputs | {"video_id": await _id(exchange, video), "progress": True}


def _question_inputs(
    question: str, options: Sequence[str] | None, settings: SettingsArguments
) -> dict[str, Input]:
    asked = Question.checked({"question": question, "options": () if options is None else options})
    inputs: dict[str, Input] = {
        "question": asked.question,
        "settings": Settings.checked(dict(settings)).model_dump_json(exclude_defaults=True),
    }
    return inputs | {"options": asked.options} if asked.options else inputs
