"""One call of /chat/completions: its retries, its failures and its pieces."""

import asyncio
import json
import math
import random
import re
import time
import urllib.request
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any, NamedTuple

import aiohttp
from yarl import URL

from digvideo.wire.errors import DigvideoError, InvalidRequest, ServerError, ServerUnavailable
from digvideo_server.core import telemetry
from digvideo_server.models.remote.endpoint import Endpoint

Json = dict[str, Any]

_PATIENCE_S, _FIRST_WAIT_S = 90, 0.5  # long enough for a limit by the minute to pass
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=600)  # a laptop is silent while it reads pictures
_MOST_BYTES = 1 << 20  # of an error, or of a line of a stream
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1")


class Refused(ServerError):
    """The same request would fail again."""


class TooManyPictures(InvalidRequest):
    pass


class TooLong(InvalidRequest):
    pass


class _Passing(Exception):
    def __init__(self, reason: str, wait_s: float = 0) -> None:
        self.reason, self.wait_s = reason, wait_s


# Some servers answer these with a 500, so the words decide before the status does.
_FAULTS: dict[str, tuple[type[DigvideoError], str]] = {
    r"at most 0 image|image input is not supported|required for image input|not a multimodal model"
    r"|not support (?:image|vision|multimodal)|image_url is only supported|image input modality": (
        InvalidRequest,
        "takes no pictures; name a vision model",
    ),
    r"at most \d+ image|only supports one image|too many images|image count"
    r"|maximum (?:number )?of (?:\d+ )?images": (
        TooManyPictures,
        "takes fewer pictures",
    ),
    r"context (?:length|size|window)|maximum model length|too long|exceeds the maximum number of tokens": (
        TooLong,
        "has too short a context; give it a longer one",
    ),
    r"insufficient_quota": (ServerError, "has no credit left"),
}


class Piece(NamedTuple):
    text: str
    thought: bool  # whether reasoning came with it, in a field of its own
    steps: list[dict[str, float]]  # for each token, the probabilities of the likeliest
    finish_reason: str | None
    usage: Json | None


async def complete(endpoint: Endpoint, body: Json) -> AsyncGenerator[Piece]:
    """A failure that may pass is retried, unless some of the reply has come."""
    deadline, wait_s, started = time.monotonic() + _PATIENCE_S, _FIRST_WAIT_S, False
    while True:
        try:
            async with _post(endpoint, body) as response:
                async for piece in _pieces(endpoint, response):
                    started = started or bool(piece.text)
                    yield piece
            return
        except aiohttp.ClientConnectorError as error:
            raise ServerError(f"cannot reach {endpoint}: {error.strerror or error}") from None
        except TimeoutError:
            raise ServerUnavailable(f"{endpoint} did not answer in time") from None
        except aiohttp.ClientError as error:
            failure = _Passing(type(error).__name__)
        except _Passing as passing:
            failure = passing
        pause_s = max(failure.wait_s, wait_s * random.uniform(1, 1.5))
        if started or time.monotonic() + pause_s > deadline:
            raise ServerUnavailable(f"{endpoint} is failing: {failure.reason}")
        await asyncio.sleep(pause_s)
        wait_s *= 2


def _post(endpoint: Endpoint, body: Json) -> Any:
    url = URL(endpoint.url.rstrip("/") + "/chat/completions")
    is_direct = _LOOPBACK.fullmatch(url.host or "") or urllib.request.proxy_bypass(endpoint.host)
    return aiohttp.request(
        "POST",
        url,
        json={"model": endpoint.model} | body,
        headers={"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {},
        allow_redirects=False,  # the frames go only where they were told to
        proxy=None if is_direct else urllib.request.getproxies().get(url.scheme),
        timeout=_TIMEOUT,
        read_bufsize=_MOST_BYTES,
    )


async def _pieces(endpoint: Endpoint, response: aiohttp.ClientResponse) -> AsyncIterator[Piece]:
    if response.status != 200:
        said = (await response.content.read(_MOST_BYTES)).decode(errors="replace")
        raise _failure(endpoint, response.status, said, response.headers.get("Retry-After", ""))
    finished = False
    async for event in _events(response):
        try:
            if (chunk := json.loads(event)).get("error"):
                raise _failure(endpoint, 500, event)
            piece = _piece(chunk)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ServerError(f"{endpoint} does not speak the OpenAI API; does its url end in /v1?") from None
        finished = finished or bool(piece.finish_reason)
        yield piece
    if not finished:
        raise _Passing("its reply broke off")


async def _events(response: aiohttp.ClientResponse) -> AsyncIterator[str]:
    if response.content_type != "text/event-stream":
        yield await response.text(errors="replace")
        return
    async for line in response.content:
        name, _, event = line.decode(errors="replace").partition(":")
        if name == "data" and event.strip() not in ("", "[DONE]"):
            yield event


def _piece(chunk: Json) -> Piece:
    choice = (chunk["choices"] or [{}])[0]
    message = choice.get("delta") or choice.get("message") or {}
    steps = [
        {one["token"]: math.exp(one["logprob"]) for one in [*reversed(step.get("top_logprobs") or []), step]}
        for step in (choice.get("logprobs") or {}).get("content") or []
    ]
    thought = bool(message.get("reasoning_content") or message.get("reasoning"))
    finish_reason = "refusal" if message.get("refusal") else choice.get("finish_reason")
    return Piece(message.get("content") or "", thought, steps, finish_reason, chunk.get("usage"))


def _failure(endpoint: Endpoint, status: int, said: str, retry_after: str = "") -> Exception:
    if status in (401, 403):  # its words may quote a part of the key
        return ServerError(f"{endpoint} answered {status}; check the key in {endpoint.key_variable}")
    said = said.replace(endpoint.key, "***") if endpoint.key else said
    message = re.search(r'"(?:message|error)"\s*:\s*"((?:[^"\\]|\\.)*)', said)  # Gemini's is inside a list
    reason = f"{status} {' '.join((message[1] if message else said).split())[:300]}"
    for words, (kind, meaning) in _FAULTS.items():
        if re.search(words, said, re.IGNORECASE):
            return kind(f"{endpoint} {meaning} ({reason})")
    if status in (408, 409, 429) or status >= 500:
        telemetry.log(f"{endpoint} answered {status}")
        wait = re.fullmatch(r"(\d+(?:\.\d+)?)", retry_after) or re.search(r'"retryDelay":\s*"(\d+)', said)
        return _Passing(reason, float(wait[1]) if wait else 0)
    return (Refused if status in (400, 422) else ServerError)(f"{endpoint} answered {reason}")
