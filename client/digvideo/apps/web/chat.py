"""OpenAI's chat completions and models."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, closing
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ValidationError

from digvideo.apps.web import inline
from digvideo.apps.web.backend import Sdk
from digvideo.apps.web.completions import (
    MODEL,
    Change,
    Choice,
    Chunk,
    Completion,
    Head,
    choice_of,
    settled,
    usage_of,
)
from digvideo.apps.web.errors import Refusal, refusal_for
from digvideo.apps.web.events import EVENT_STREAM, Emit, Events, event
from digvideo.apps.web.exchange import large_body
from digvideo.apps.web.messages import read_messages
from digvideo.apps.web.parameters import ChatRequest
from digvideo.apps.web.schemas import body_of
from digvideo.wire.replies import Evidence, Progress, Result, Token
from digvideo.wire.requests import Question

routes = APIRouter(prefix="/v1", tags=["OpenAI"])


class Model(BaseModel):
    id: str = MODEL
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = MODEL


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


@routes.get("/models")
async def list_models() -> Models:
    return Models(data=[Model()])


@routes.get("/models/{model:path}")
async def retrieve_model(model: str) -> Model:
    _check_model(model)
    return Model()


@routes.post(
    "/chat/completions",
    response_model=Completion,
    responses={200: {"content": {EVENT_STREAM: {}}}},
    openapi_extra=body_of("application/json", {"$ref": f"#/components/schemas/{ChatRequest.__name__}"}),
)
async def chat(request: Request, response: Response, sdk: Sdk) -> Completion | Events:
    """Answer the last question about the conversation's video."""
    with closing(inline.Inline()) as attached:
        given = _checked(await attached.read(large_body(request, inline.MAX_BODY_BYTES)))
        video, filename, question, history, instructions = read_messages(given.messages)
        options, settings = given.all_options(), given.all_settings()
        if instructions:
            settings["instructions"] = f"{instructions}\n{settings.get('instructions') or ''}".strip()
        Question.checked({"question": question, "options": options})  # so that a typo costs no upload
        if video.startswith(inline.MARK):
            video = await attached.store(video, filename, sdk)

    def frame_url(cited: Evidence) -> str:
        url = request.url_for("frame", video_id=cited.video_id)
        return str(url.include_query_params(time_s=cited.start_s))

    choose = partial(choice_of, stops=given.stop or (), frame_url=frame_url)
    more: dict[str, Any] = {"history": history, "timeout_s": given.timeout_s, **settings}
    if given.stream:
        return Events(partial(_stream, sdk.stream(video, question, options, **more), given, choose))
    result = await sdk.ask(video, question, options, **more)
    response.headers["x-request-id"] = result.request_id
    return Completion(choices=[choose(result)], usage=usage_of(result))


async def _stream(
    steps: AsyncGenerator[Progress | Token | Result],
    given: ChatRequest,
    choose: Callable[[Result], Choice],
    emit: Emit,
) -> None:
    head, text, sent = dict(Head()), "", ""

    def send(content: str) -> None:
        nonlocal sent
        if news := content.removeprefix(sent):
            delta = {"content": news} if sent else {"role": "assistant", "content": news}
            emit(event(Chunk(**head, choices=[Change(delta=delta)])))
            sent = content

    async with aclosing(steps):
        async for step in steps:
            if isinstance(step, Token):
                send(settled(text := text + step.text, given.stop or ()))
            elif isinstance(step, Result):
                choice, usage = choose(step), usage_of(step)
    send(choice.message.content)
    # OpenAI's clients join a field that comes twice, and `role` has come with the first text.
    rest = choice.message.model_dump(exclude={"role", "content"} if sent else None)
    emit(event(Chunk(**head, choices=[Change(delta=rest, finish_reason=choice.finish_reason)])))
    if given.stream_options and given.stream_options.include_usage:
        emit(event(Chunk(**head, choices=[], usage=usage)))
    emit(b"data: [DONE]\n\n")


def _checked(body: bytearray) -> ChatRequest:
    try:
        given = ChatRequest.model_validate_json(body)
    except ValidationError as error:
        raise refusal_for(error.errors()[0]) from None
    _check_model(given.model)
    given.check_the_rest()
    return given


def _check_model(model: str) -> None:
    if model != MODEL:
        raise Refusal(
            404, "model_not_found", f"model: the only one is {MODEL!r} (got {model[:80]!r})", "model"
        )
