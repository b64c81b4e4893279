"""The chat model itself. It cannot hold a reply to some tokens, so it reads what was written."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing

from digvideo.wire.errors import InvalidRequest, ServerError
from digvideo.wire.stops import before_stop
from digvideo_server.core import telemetry
from digvideo_server.models.chat import Picture, Prompt, Written
from digvideo_server.models.remote.completions import Piece, TooLong, TooManyPictures, complete
from digvideo_server.models.remote.endpoint import Endpoint
from digvideo_server.models.remote.manners import Manners, check_sight, find_manners
from digvideo_server.models.remote.messages import messages_of, without_thoughts

_SHORT_TOKENS = 16
_ASK_HOW_SURE = "After that word, give your confidence in it as a percentage."
_UNSTATED, _SUREST = 0.75, 0.999
_NO_LETTER = re.compile(
    r"\b[AaI](?= (?!is\b|or\b|and\b)[a-z])|\w*['\u2019]\w+"
)  # "A red one", "I think", "I'd"
_REFUSALS = "content_filter", "refusal"


class _OnlyThoughts(ServerError):
    pass


class RemoteChat:
    takes_previews = False

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name, self._endpoint = name, endpoint
        self._manners: Manners | None = None
        self._probing, self._sees, self._most_pictures = asyncio.Lock(), False, 1 << 16

    async def describe(self) -> str:
        by = "logprobs" if (await self._known()).has_logprobs else "stated confidence"
        return f"{self._endpoint}, rewards by {by}"

    async def write(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: Callable[[str], None] = lambda _: None,
        stop: Sequence[str] = (),
        on_chance: Callable[[float], None] | None = None,
    ) -> Written:
        written, done, ran_out, count = "", False, False, 0
        async with aclosing(self._reply(prompt, max_tokens, logprobs=bool(on_chance))) as reply:
            async for text, piece in reply:
                ran_out = ran_out or (piece.finish_reason == "length" and not done)
                if done or not piece.text or prompt.opening.startswith(text):  # it may repeat the opening
                    continue
                text = text.removeprefix(prompt.opening)
                written = before_stop(text, stop)
                ran_out = (count := count + 1) > max_tokens  # in the room that was left for thoughts
                done = ran_out or written != text
                try:
                    on_text(written)
                    if on_chance:
                        for step in piece.steps:
                            on_chance(max(step.values()))
                except Exception:
                    async for _ in reply:  # only its end tells how many tokens were spent
                        pass
                    raise
        return Written(written, ran_out)

    async def pick(self, prompt: Prompt, choices: Sequence[str]) -> int:
        only = f"Which of these fits: {', '.join(choices)}? Reply with it and nothing else."
        for reminder in [only] if prompt.opening else ["", only]:
            text, _ = await self._short(prompt, reminder)
            if (choice := named_in(text.lstrip().removeprefix(prompt.opening), choices)) is not None:
                return choice
        raise ServerError(f"{self._endpoint} named none of the choices that it was given")

    async def weigh(self, prompt: Prompt, words: Sequence[str]) -> list[float]:
        has_logprobs = (await self._known(prompt)).has_logprobs
        text, steps = await self._short(prompt, "" if has_logprobs else _ASK_HOW_SURE, has_logprobs)
        if step := next((step for step in steps if _bare(max(step, key=step.__getitem__))), None):
            chances = [sum(p for token, p in step.items() if _bare(token) == _bare(word)) for word in words]
            if any(chances):
                return [chance or min(step.values()) / 2 for chance in chances]  # below the last one listed
        if (said := named_in(text, words)) is None:
            said = await self.pick(prompt, words)
        share = int(stated[1]) / 100 if (stated := re.search(r"\b(100|\d\d?)\b", text)) else _UNSTATED
        sure = min(max(share, 1 - share), _SUREST)  # "No, 10%" gives the chance of Yes
        return [sure if n == said else (1 - sure) / (len(words) - 1) for n in range(len(words))]

    async def _short(
        self, prompt: Prompt, reminder: str, logprobs: bool = False
    ) -> tuple[str, list[dict[str, float]]]:
        reply = [one async for one in self._reply(prompt, _SHORT_TOKENS, reminder, logprobs)]
        return reply[-1][0], [step for text, piece in reply if text for step in piece.steps]

    async def _reply(
        self, prompt: Prompt, max_tokens: int, reminder: str = "", logprobs: bool = False
    ) -> AsyncGenerator[tuple[str, Piece]]:
        """Each piece, with all that was said so far. Pictures share sheets until the server takes them."""
        manners, frames = await self._known(prompt), _pictures_in(prompt)
        if prompt.sampling and "temperature" not in manners.accepted:
            raise InvalidRequest(f"temperature: {self._endpoint} takes none; leave it out")
        most = min(frames, self._most_pictures)
        while True:
            messages = await asyncio.to_thread(messages_of, prompt, most, reminder)
            try:
                body = manners.body(messages, max_tokens, logprobs) | dict(prompt.sampling)
                pieces = complete(self._endpoint, body)
                async with aclosing(self._said(pieces, manners, frames)) as reply:
                    async for one in reply:
                        yield one
                return
            except _OnlyThoughts:
                if manners.thinks:
                    raise
                # Some think only where they find it hard, which the first prompt was not.
                manners = self._manners = manners._replace(thinks=True, has_logprobs=False)
            except (TooLong, TooManyPictures) as refusal:
                if not (most := most // 2):
                    raise
                if isinstance(refusal, TooManyPictures):
                    self._most_pictures = most
                telemetry.log(
                    f"{self._endpoint}: {type(refusal).__name__}, so {frames} frames go on {most} sheets"
                )

    async def _said(
        self, pieces: AsyncGenerator[Piece], manners: Manners, frames: int
    ) -> AsyncGenerator[tuple[str, Piece]]:
        whole, text, usage, finish_reason = "", "", dict[str, int](), None
        async with aclosing(pieces):
            async for piece in pieces:
                usage, finish_reason = piece.usage or usage, finish_reason or piece.finish_reason
                text = without_thoughts(whole := whole + piece.text, manners.starts_thinking)
                yield text, piece
        read = usage.get("prompt_tokens") or 0
        # Gemini counts thoughts only in the total.
        written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - read)
        telemetry.trace().usage.update(calls=1, frames=frames, prompt_tokens=read, generated_tokens=written)
        if finish_reason in _REFUSALS:
            raise ServerError(f"{self._endpoint} would not answer ({finish_reason})")
        if not text and (finish_reason == "length" or whole.strip()):
            raise _OnlyThoughts(f"{self._endpoint} wrote thoughts, but no answer")

    async def _known(self, prompt: Prompt | None = None) -> Manners:
        async with self._probing:
            self._manners = self._manners or await find_manners(self._endpoint)
            if prompt and _pictures_in(prompt) and not self._sees:
                await check_sight(self._endpoint, self._manners)
                self._sees = True
            return self._manners


def named_in(text: str, choices: Sequence[str]) -> int | None:
    """The choice that a reply opens with, or the only one that it names."""
    names = [choice.lower() for choice in choices]
    words = re.findall(r"\w+", _NO_LETTER.sub("word", text).lower())
    named = [names.index(word) for word in words if word in names]
    return named[0] if named and (words[0] in names or len(set(named)) == 1) else None


def _bare(token: str) -> str:
    return re.sub(r"\W", "", token).lower()


def _pictures_in(prompt: Prompt) -> int:
    return sum(isinstance(part, Picture) for part in prompt.parts)
