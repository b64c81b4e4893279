"""One request to a replica, from its tensors to the engine's outputs."""

import json
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from typing import Any

from vllm_backend import GenerateRequest

from digvideo.wire.errors import ServerError
from digvideo_server.triton.vllm.pairs import Pairs

_TRIES = 3


class Request(GenerateRequest):  # type: ignore[misc]
    def __init__(self, request: Any, generate: Any, render: Any, *others: Any) -> None:
        # At its limit vLLM stops counting, and a refusal could not say how much to cut.
        unlimited = replace(render.__self__.default_cmpl_tok_params, max_total_tokens=None)
        super().__init__(request, generate, partial(render, tok_params=unlimited), *others)

    async def execute(self) -> AsyncIterator[Any]:
        """vLLM notes a refused request's pictures as sent, and gives the engine only their hashes next time.
        The engine ends that request with no text, and the note is dropped, so another try succeeds."""
        for _ in range(_TRIES):
            async for output in super().execute():
                if any(reply.finish_reason == "error" and not reply.token_ids for reply in output.outputs):
                    break
                yield output
            else:
                return
        raise ServerError("vLLM's engine would not take the request; its log says why")

    def _get_input_tensors(self) -> tuple[Any, ...]:
        prompt, _, _, parameters, _ = inputs = super()._get_input_tensors()
        if isinstance(extra := json.loads(parameters).get("extra_args"), dict):
            pictures = prompt.get("multi_modal_data", {}).get("image", [])
            prompt["multi_modal_data"] = Pairs.checked(extra).media(pictures)
        return tuple(inputs)
