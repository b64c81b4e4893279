"""Qwen as a chat model that gets each two frames as one video, which has the tokens of one picture.

One long video would save no more. Qwen2.5-VL also takes its frames to be evenly spaced, and ours are not.
"""

from collections.abc import Sequence
from typing import Any

from digvideo_server.models.chat import Picture, Prompt
from digvideo_server.models.vllm_chat import VllmChat


class PairingChat(VllmChat):
    def _text(self, prompt: Prompt) -> str:
        """A pair stands in its second frame's place, after both frames' times."""
        places = [place for place, part in enumerate(prompt.parts) if isinstance(part, Picture)]
        firsts = set(places[:-1:2])
        parts = [part for place, part in enumerate(prompt.parts) if place not in firsts]
        return self._template.render(prompt._replace(parts=parts), videos=len(firsts))

    def _sampling(self, pictures: Sequence[Picture]) -> dict[str, Any]:
        pairs_s = [(a.time_s, b.time_s) for a, b in zip(pictures[::2], pictures[1::2], strict=False)]
        return super()._sampling(pictures) | {"extra_args": {"pairs_s": pairs_s}}
