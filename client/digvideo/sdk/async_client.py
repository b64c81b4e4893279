"""The SDK. client.py derives the blocking `Client` from it."""

import builtins
import json
import os
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import ClassVar, Literal, Self, Unpack

from digvideo.sdk.addresses.reach import Reach
from digvideo.sdk.addresses.spelling import is_address
from digvideo.sdk.call import Call, Policy
from digvideo.sdk.clips import check_output, fetch_pieces, write_clip
from digvideo.sdk.endpoint import Endpoint, Tls
from digvideo.sdk.io_styles import Asyncio
from digvideo.sdk.local_files import File, LocalFiles, existing_file, names_id
from digvideo.sdk.results import Result, Selection
from digvideo.sdk.subtitles import read_subtitles
from digvideo.sdk.transfers import fetch_frames, upload
from digvideo.sdk.transport import Input, Transport
from digvideo.wire import replies, video_requests
from digvideo.wire.errors import InvalidRequest
from digvideo.wire.names import Method, QueryType
from digvideo.wire.pieces import Join, Piece
from digvideo.wire.replies import (
    Capacity,
    Chapters,
    Check,
    Coverage,
    Frame,
    Hits,
    IndexedVideo,
    Progress,
    Token,
    Transcript,
    Video,
)
from digvideo.wire.requests import Conversation, Question, Turn
from digvideo.wire.settings import Settings, Use, checked_settings
from digvideo.wire.video_id import is_id
lazy from digvideo.sdk.addresses.fetching import fetch  # loads an HTTP client
lazy from digvideo.sdk.report import PICTURE_PIXELS, render  # loads Jinja

VideoLike = Video | str | os.PathLike[str]  # a video, its id, its address, or its file
type History = Sequence[Turn | replies.Result]  # a conversation's earlier turns, the oldest first


class BaseClient:
    _io: ClassVar[Asyncio]

    def __init__(
        self,
        address: str | None = None,
        *,
        api_key: str | None = None,
        tls: Tls | Literal[False] | None = None,
        timeout_s: float | None = None,
        retries: int = 4,
        patience_s: float = 0,
        local_paths: bool | Sequence[File] = True,
        fetch_from: Sequence[str] = (),
        fetch_limit_bytes: int | None = None,
        fetch_limit_s: float | None = None,
        on_progress: Callable[[Progress], None] = lambda _: None,
    ) -> None:
        self._transport = Transport(Endpoint.find(address, api_key, tls), self._io)
        self._policy, self._files = (
            Policy(timeout_s, retries, patience_s, on_progress),
            LocalFiles(local_paths),
        )
        self._reach = Reach.checked(not self._files.all, fetch_from, fetch_limit_bytes, fetch_limit_s)

    def _call(self, timeout_s: float | None = None) -> Call:
        policy = self._policy if timeout_s is None else self._policy._replace(timeout_s=timeout_s)
        return Call(self._transport, policy)

    async def _upload(self, call: Call, file: File) -> Video:
        if is_address(file):
            return await fetch(call, str(file), self._reach)
        self._files.checked(file, "video", "an address or a video id, which is 32 hex digits")
        return await upload(call, existing_file(file), self._files.allows)

    async def _id(self, call: Call, video: VideoLike) -> str:
        if isinstance(video, Video):
            return video.video_id
        if isinstance(video, str) and (names_id if self._files.all else is_id)(video):
            return video
        return (await self._upload(call, video)).video_id

    async def _inputs(
        self,
        call: Call,
        video: VideoLike,
        question: str,
        options: Sequence[str] | None,
        history: History,
        settings: Settings,
    ) -> dict[str, Input]:
        inputs = _question_inputs(question, options, settings)  # first, so that a typo costs no upload
        if history:
            inputs["history"] = Conversation.checked(
                {"history": [_turn(one) for one in history]}
            ).model_dump_json()
        return inputs | {"video_id": await self._id(call, video), "progress": True}

    async def _cut(self, call: Call, video: VideoLike, **span: object) -> video_requests.Cut:
        cut = video_requests.Cut.checked({"video_id": "", **span})  # first, so that a typo costs no upload
        return cut.model_copy(update={"video_id": await self._id(call, video)})


class AsyncClient(BaseClient):
    """A connection to a digvideo server. Cancelling a call stops the server's work on it."""

    _io = Asyncio()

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
        """Give the server the video at a path or an address. No bytes are sent that it has, or can read."""
        return await self._upload(self._call(timeout_s), file)

    async def add(
        self,
        video: VideoLike,
        *,
        method: Method = "dig",
        use: Use = None,
        subtitles: Transcript | str | os.PathLike[str] | None = None,
        timeout_s: float | None = None,
    ) -> IndexedVideo:
        """Upload a video and make its tracks now, rather than at its first question."""
        checked_settings({"method": method, "use": use})
        if subtitles is not None and not isinstance(subtitles, Transcript):
            if is_address(subtitles):
                raise InvalidRequest("subtitles: they are not fetched from an address")
            subtitles = read_subtitles(self._files.checked(subtitles, "subtitles", "a Transcript"))
        video_id = await self._id(call := self._call(timeout_s), video)
        if subtitles:
            await call.act(
                video_requests.Subtitle.checked({"video_id": video_id, "files": [subtitles]}), replies.Reply
            )
        return await call.act(video_requests.Index(video_id=video_id, method=method, use=use), IndexedVideo)

    async def transcript(self, video: VideoLike, *, timeout_s: float | None = None) -> Transcript:
        """What is said: the video's subtitles or, with none, what the server hears."""
        call = self._call(timeout_s)
        return await call.act(video_requests.GetTranscript(video_id=await self._id(call, video)), Transcript)

    async def chapters(self, video: VideoLike, *, timeout_s: float | None = None) -> Chapters:
        """The video's parts, each with a title and a summary."""
        call = self._call(timeout_s)
        return await call.act(video_requests.GetChapters(video_id=await self._id(call, video)), Chapters)

    async def ask(
        self,
        video: VideoLike,
        question: str,
        options: Sequence[str] | None = None,
        *,
        history: History = (),
        timeout_s: float | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        """Answer a question. With options, `choice` is the index of the one chosen."""
        call = self._call(timeout_s)
        return await call.result(
            "dig", Result, await self._inputs(call, video, question, options, history, settings)
        )

    async def stream(
        self,
        video: VideoLike,
        question: str,
        options: Sequence[str] | None = None,
        *,
        history: History = (),
        timeout_s: float | None = None,
        **settings: Unpack[Settings],
    ) -> AsyncGenerator[Progress | Token | Result]:
        """`ask` as it happens: each stage's `Progress`, the answer `Token` by `Token`, then the `Result`."""
        call = self._call(timeout_s)
        inputs = await self._inputs(call, video, question, options, history, settings)
        async with aclosing(call.events("dig", Result, inputs | {"stream": True})) as events:
            async for event in events:
                yield event

    async def select(
        self,
        video: VideoLike,
        question: str,
        options: Sequence[str] | None = None,
        *,
        history: History = (),
        timeout_s: float | None = None,
        **settings: Unpack[Settings],
    ) -> Selection:
        """Choose the evidence for a question, for a model of your own to answer from."""
        call = self._call(timeout_s)
        inputs = await self._inputs(call, video, question, options, history, settings)
        return await call.result("dig", Selection, inputs | {"answer": False})

    async def search(
        self,
        query: str,
        videos: Sequence[VideoLike] | VideoLike | None = None,
        *,
        limit: int = 10,
        use: Use = None,
        answer: bool = False,
        timeout_s: float | None = None,
    ) -> Hits:
        """Find moments in every indexed video, or in `videos`, which are indexed if need be."""
        given = {"query": query, "limit": limit, "use": use, "answer": answer}
        request, call = video_requests.Search.checked(given), self._call(timeout_s)
        if videos is not None:
            named = [videos] if isinstance(videos, Video | str | os.PathLike) else videos
            request = request.checked(given | {"video_ids": [await self._id(call, one) for one in named]})
        return await call.act(request, Hits)

    async def classify(
        self, question: str, *, method: Method = "dig", timeout_s: float | None = None
    ) -> QueryType:
        """Whether a question is about the whole video ("global") or parts of it ("localized")."""
        inputs = _question_inputs(question, None, {"method": method})
        return (await self._call(timeout_s).result("divide", replies.Query, inputs)).query_type

    async def frames(
        self,
        video: VideoLike,
        times_s: Sequence[float],
        *,
        max_pixels: int | None = None,
        timeout_s: float | None = None,
    ) -> AsyncGenerator[Frame]:
        """The frames shown at these times, as JPEG files at display size unless that is over `max_pixels`."""
        call = self._call(timeout_s)
        async for frame in fetch_frames(call, await self._id(call, video), times_s, max_pixels):
            yield frame

    async def clip(
        self,
        video: VideoLike,
        start_s: float,
        end_s: float,
        output: str | os.PathLike[str],
        *,
        timeout_s: float | None = None,
    ) -> None:
        """Write a span as an MP4 file with its sound. It starts on the frame that is shown at `start_s`."""
        check_output(path := self._files.checked(output, "output", "a file that this client may write"))
        call = self._call(timeout_s)
        await write_clip(call, await self._cut(call, video, start_s=start_s, end_s=end_s), path)

    async def pieces(
        self,
        video: VideoLike,
        start_s: float,
        end_s: float | None = None,
        *,
        join: Join | None = None,
        timeout_s: float | None = None,
    ) -> AsyncGenerator[Piece]:
        """A clip in H.264 and AAC, seconds at a time. With no `end_s` it is to be played, and is lighter."""
        call = self._call(timeout_s)
        cut = await self._cut(call, video, start_s=start_s, end_s=end_s, join=join)
        async for piece in fetch_pieces(call, cut):
            yield piece

    async def report(self, selection: replies.Selection, *, timeout_s: float | None = None) -> str:
        """One self-contained HTML page with the answer, a timeline, the frames and the timings."""
        frames = fetch_frames(self._call(timeout_s), selection.video_id, selection.frames_s, PICTURE_PIXELS)
        return render(selection, [frame async for frame in frames])

    async def coverage(self, video: VideoLike, **settings: Unpack[Settings]) -> Coverage:
        """The paper's LoC and GlC, for the r-frames that these settings give."""
        checked, call = checked_settings(settings), self._call()
        request = video_requests.Cover(video_id=await self._id(call, video), settings=checked)
        return await call.act(request, Coverage)

    async def capacity(self) -> Capacity:
        """How many questions at once keep the server busy, and how many it takes."""
        return await self._call().act(video_requests.GetCapacity(), Capacity)

    async def check_models(self) -> Sequence[Check]:
        """Give each of the server's models an input whose right output is known."""
        return (await self._call().act(video_requests.CheckModels(), replies.Checks)).checks

    async def make_demo(self) -> Video:
        """Have the server make and store a new two-minute video of photographs."""
        return await self._call().act(video_requests.MakeDemo(), Video)

    async def status(self, video_id: str) -> Video:
        """What the server knows of a video."""
        return await self._call().act(video_requests.Status(video_id=_stored(video_id)), Video)

    async def list(self) -> builtins.list[Video]:
        """The server's videos, by name."""
        return (await self._call().act(video_requests.List(), replies.Videos)).videos

    async def remove(self, video: Video | str) -> None:
        """Delete a video and its indexes. A file that the server reads where it lies is left alone."""
        await self._call().act(video_requests.Remove(video_id=_stored(video)), replies.Reply)


def _stored(video: Video | str) -> str:
    if is_address(video):  # the server would repeat it, in its error and its log
        raise InvalidRequest("video_id: give the id that `upload` returns for the address")
    return video.video_id if isinstance(video, Video) else video


def _question_inputs(question: str, options: Sequence[str] | None, settings: Settings) -> dict[str, Input]:
    asked = Question.checked({"question": question, "options": () if options is None else options})
    inputs = {"question": asked.question, "settings": json.dumps(checked_settings(settings))}
    return {**inputs, **({"options": asked.options} if asked.options else {})}


def _turn(earlier: Turn | replies.Result) -> Turn:
    return earlier.turn if isinstance(earlier, replies.Result) else earlier
