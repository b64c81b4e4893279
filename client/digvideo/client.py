"""The SDK."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Self, TypedDict, Unpack

from digvideo import actions, limits
from digvideo.errors import ServerError, UnreadableVideo
from digvideo.files import existing_file, names_id, printable
from digvideo.names import DEFAULT_ADDRESS, KEY_VARIABLE, Method, QueryType, QueryTypeSetting, Refinement
from digvideo.transport import Input, R, Transport
from digvideo.video_id import chunks, id_of
from digvideo.wire import (
    Check,
    Checks,
    Frame,
    Frames,
    IndexedVideo,
    Offered,
    Progress,
    Query,
    Question,
    Reply,
    Result,
    Selection,
    Settings,
    Video,
    Videos,
)

VideoLike = Video | str | os.PathLike[str]  # a video, its id, or its file


class SettingsArguments(TypedDict, total=False):
    method: Method
    frames: int | None
    query_type: QueryTypeSetting
    window: int | None
    shortlist: int | None
    refinement: Refinement | None
    max_tokens: int | None


class Client:
    """A connection to a digvideo server. Threads may share one."""

    def __init__(
        self,
        address: str | None = None,
        *,
        api_key: str | None = None,
        on_progress: Callable[[Progress], None] = lambda _: None,
    ) -> None:
        address = address or os.environ.get("DIGVIDEO_SERVER") or DEFAULT_ADDRESS
        self._on_progress = on_progress
        self._transport = Transport(address, api_key or os.environ.get(KEY_VARIABLE), on_progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def is_ready(self) -> bool:
        """Whether a server answers and can take questions."""
        return self._transport.is_ready("videos")

    def upload(self, file: str | os.PathLike[str]) -> Video:
        """Give the server a video. No bytes are sent if it has them, or can read the file itself."""
        path = existing_file(file)
        limits.check_size(path.stat().st_size)
        named = {"video_id": id_of(self._read(path, "read")), "name": printable(path.name)}
        offered = self._act(actions.Offer(**named, path=printable(path.resolve())), Offered)
        if offered.video:
            return offered.video
        if not offered.upload_id:
            raise ServerError("the server neither has the video nor takes it")
        offset = 0
        for chunk in self._read(path, "upload"):
            self._act(actions.Write(upload_id=offered.upload_id, offset=offset), Reply, data=chunk)
            offset += len(chunk)
        return self._act(actions.Commit(**named, upload_id=offered.upload_id), Video)

    def add(self, video: VideoLike, *, method: Method = "dig") -> IndexedVideo:
        """Upload a video and find its scenes now, rather than at its first localized question."""
        Settings.checked({"method": method})
        return self._act(actions.Index(video_id=self._id(video), method=method), IndexedVideo)

    def ask(
        self,
        video: VideoLike,
        question: str,
        options: Sequence[str] | None = None,
        **settings: Unpack[SettingsArguments],
    ) -> Result:
        """Answer a question. With options, `choice` is the index of the one chosen."""
        inputs = _question_inputs(question, options, settings)
        return self._transport.call("dig", Result, **inputs, video_id=self._id(video), progress=True)

    def select(
        self,
        video: VideoLike,
        question: str,
        options: Sequence[str] | None = None,
        **settings: Unpack[SettingsArguments],
    ) -> Selection:
        """Choose the frames for a question, for a model of your own to answer from."""
        inputs = _question_inputs(question, options, settings) | {"video_id": self._id(video)}
        return self._transport.call("dig", Selection, **inputs, answer=False, progress=True)

    def classify(self, question: str, *, method: Method = "dig") -> QueryType:
        """Whether a question is about the whole video ("global") or parts of it ("localized")."""
        inputs = _question_inputs(question, None, {"method": method})
        return self._transport.call("divide", Query, **inputs).query_type

    def frames(self, video: VideoLike, times_s: Sequence[float]) -> Iterator[Frame]:
        """The frames shown at these times, as JPEG files at display size."""
        video_id, step = self._id(video), actions.MAX_FRAMES_PER_FETCH
        for start in range(0, len(times_s), step):
            fetch = actions.Fetch.checked({"video_id": video_id, "times_s": times_s[start : start + step]})
            yield from self._act(fetch, Frames).frames

    def check_models(self) -> Sequence[Check]:
        """Give each of the server's models an input whose right output is known."""
        return self._act(actions.CheckModels(), Checks).checks

    def make_demo(self) -> Video:
        """Have the server make and store a new two-minute video of photographs."""
        return self._act(actions.MakeDemo(), Video)

    def status(self, video_id: str) -> Video:
        """What the server knows of a video."""
        return self._act(actions.Status(video_id=video_id), Video)

    def list(self) -> list[Video]:
        """The server's videos, by name."""
        return self._act(actions.List(), Videos).videos

    def remove(self, video: Video | str) -> None:
        """Delete a video and its indexes. A file that the server reads where it lies is left alone."""
        self._act(actions.Remove(video_id=video.video_id if isinstance(video, Video) else video), Reply)

    def _id(self, video: VideoLike) -> str:
        if isinstance(video, Video):
            return video.video_id
        return video if isinstance(video, str) and names_id(video) else self.upload(video).video_id

    def _act(self, action: actions.Action, reply: type[R], **inputs: Input) -> R:
        arguments = action.model_dump_json()
        return self._transport.call(
            "videos", reply, action=action.action, arguments=arguments, progress=True, **inputs
        )

    def _read(self, path: Path, stage: str) -> Iterator[bytes]:
        try:
            done, total = 0, path.stat().st_size
            for chunk in chunks(path):
                yield chunk
                done += len(chunk)
                self._on_progress(Progress(stage=stage, done=done, total=total))
        except OSError as error:
            raise UnreadableVideo(f"cannot read {str(path)!r}: {error.strerror}") from error


def _question_inputs(
    question: str, options: Sequence[str] | None, settings: SettingsArguments
) -> dict[str, Input]:
    asked = Question.checked({"question": question, "options": () if options is None else options})
    inputs: dict[str, Input] = {
        "question": asked.question,
        "settings": Settings.checked(dict(settings)).model_dump_json(exclude_defaults=True),
    }
    return inputs | {"options": asked.options} if asked.options else inputs
