"""What a server accepts and how its model replies. No server says, so it is found out with a tiny prompt."""

import io
from typing import NamedTuple

from PIL import Image

from digvideo.wire.errors import InvalidRequest
from digvideo_server.core import telemetry
from digvideo_server.models.chat import Picture, Prompt
from digvideo_server.models.remote.completions import Json, Piece, Refused, complete
from digvideo_server.models.remote.endpoint import Endpoint
from digvideo_server.models.remote.messages import ends_a_thought, messages_of, without_thoughts

_ASKED = "Is snow white? Answer Yes or No."
_THOUGHT_TOKENS, _PROBE_TOKENS = 4096, 1024
_LEAST_PICTURE_TOKENS = 16
_STREAMS = {"stream": True, "stream_options": {"include_usage": True}}
# For each, what we would like and then what will do. A refusal that names none costs the first one a step.
_WISHES: dict[str, list[Json]] = {
    "reasoning|think": [{"reasoning_effort": "none"}, {"reasoning_effort": "low"}, {}],
    "logprob": [{"logprobs": True, "top_logprobs": 5}, {}],
    "temperature": [{"temperature": 0}, {}],
    "stream": [_STREAMS, {}],
    "max_tokens": [{"max_tokens": _PROBE_TOKENS}, {"max_completion_tokens": _PROBE_TOKENS}],
}


class Manners(NamedTuple):
    accepted: Json
    thinks: bool
    starts_thinking: bool  # with no opening tag
    has_logprobs: bool  # that are worth having: after a thought, the answer is as good as certain
    probe_tokens: int

    def body(self, messages: list[Json], max_tokens: int, logprobs: bool = False) -> Json:
        body = {name: value for name, value in self.accepted.items() if logprobs or "logprobs" not in name}
        limit = "max_tokens" if "max_tokens" in body else "max_completion_tokens"
        return body | {"messages": messages, limit: max_tokens + _THOUGHT_TOKENS * self.thinks}


async def find_manners(endpoint: Endpoint) -> Manners:
    accepted, pieces = await _haggle(endpoint)
    text, usage = "".join(piece.text for piece in pieces), _usage(pieces)
    thinks = (
        any(piece.thought for piece in pieces)
        or ends_a_thought(text)
        or bool((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
        or accepted.get("reasoning_effort") == "low"  # it cannot be told not to
    )
    starts_thinking = ends_a_thought(text) and ends_a_thought(without_thoughts(text, False))
    has_logprobs = not thinks and any(len(step) > 1 for piece in pieces for step in piece.steps)
    telemetry.log(f"{endpoint} takes {', '.join(accepted)}; thinks={thinks} logprobs={has_logprobs}")
    return Manners(accepted, thinks, starts_thinking, has_logprobs, usage.get("prompt_tokens") or 0)


async def check_sight(endpoint: Endpoint, manners: Manners) -> None:
    """A server may drop the pictures for a model of text alone, which would then make its answers up."""
    Image.new("RGB", (448, 448), "white").save(file := io.BytesIO(), "JPEG")
    body = manners.body(messages_of(Prompt([Picture(file.getvalue()), _ASKED]), 1), _LEAST_PICTURE_TOKENS)
    tokens = _usage([piece async for piece in complete(endpoint, body)]).get("prompt_tokens")
    if tokens and tokens < manners.probe_tokens + _LEAST_PICTURE_TOKENS:
        raise InvalidRequest(f"{endpoint} takes no pictures; name a vision model (it ignored one)")


async def _haggle(endpoint: Endpoint) -> tuple[Json, list[Piece]]:
    wishes = {words: list(ways) for words, ways in _WISHES.items()}
    while True:
        accepted = {name: value for ways in wishes.values() for name, value in ways[0].items()}
        try:
            body = accepted | {"messages": messages_of(Prompt([_ASKED]), 1)}
            return accepted, [piece async for piece in complete(endpoint, body)]
        except Refused as refusal:
            if not (left := [words for words, ways in wishes.items() if len(ways) > 1]):
                raise
            reason = str(refusal).removeprefix(str(endpoint)).lower()
            named = [words for words in left if any(word in reason for word in words.split("|"))]
            del wishes[(named or left)[0]][0]


def _usage(pieces: list[Piece]) -> Json:
    return next((piece.usage for piece in reversed(pieces) if piece.usage), {})
