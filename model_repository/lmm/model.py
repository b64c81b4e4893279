import asyncio
import base64
import json
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from digvideo.wire.errors import InvalidRequest
from digvideo_server.core.arrays import Tensors
from digvideo_server.core.run_folder import break_silence
from digvideo_server.models.local.sampling import SamplingParams
from digvideo_server.models.tensors import strings
from digvideo_server.triton.admission import Admission
from digvideo_server.triton.cancellation import Ticket
from digvideo_server.triton.config import Config
from digvideo_server.triton.requests import Call, DecoupledModel

if TYPE_CHECKING:
    from digvideo_server.models.local.engine import Engine
    from digvideo_server.models.local.sequence import Sequence


class TritonPythonModel(DecoupledModel):
    def set_up(self, config: Config, name: str) -> None:
        self._config, self._name, self._admission = config, name, Admission(config, name)
        if not config.lazy:
            self._loading.result()

    @cached_property
    def _loading(self) -> Future["Engine"]:
        def load() -> "Engine":
            from digvideo_server.models.local.engine import Engine  # with PyTorch, which takes seconds

            on_step = partial(break_silence, self._name)
            return Engine(self._config.export_dir(self._name), on_step, warms_up=not self._config.lazy)

        return ThreadPoolExecutor(1).submit(load)

    async def handle(self, call: Call) -> Tensors:
        prompt, stream = call.text("text_input"), call.flag("stream")
        echo = not call.flag("exclude_input_in_output", default=stream)
        if echo and stream:
            raise InvalidRequest("a stream cannot repeat its input")
        images = [base64.b64decode(image) for image in call.inputs.get("image", [])]
        params = SamplingParams.checked(call.text("sampling_parameters", "{}"))
        async with self._while_wanted(call):
            engine = await asyncio.shield(asyncio.wrap_future(self._loading))
            news = _News(call, sequence := engine.model.new_sequence(prompt, images, params))
            await engine.run(sequence, call.id, lambda: call.send(news.take()) if stream else None)
        return news.take(prefix=prompt if echo else "")

    def _while_wanted(self, call: Call) -> AbstractAsyncContextManager[None]:
        """A call from `ground` lasts as long as its question. One from a client is a request of its own."""
        ticket = Ticket.named(call.id)
        return ticket.while_wanted() if ticket else self._admission.attending(call)


class _News:
    """Each response holds what was generated since the one before."""

    def __init__(self, call: Call, sequence: "Sequence") -> None:
        self._call, self._sequence = call, sequence
        self._characters = self._tokens = 0

    def take(self, prefix: str = "") -> Tensors:
        sequence, with_logprobs = self._sequence, self._sequence.params.logprobs is not None
        optional: Tensors = {
            "finish_reason": strings(str(sequence.finish_reason)),
            "cumulative_logprob": np.array([sequence.cumulative_logprob], np.float32),
            "logprobs": strings(json.dumps(sequence.logprobs[self._tokens :] if with_logprobs else None)),
            "num_input_tokens": np.array([sequence.prompt_length], np.uint32),
            "num_output_tokens": np.array([len(sequence.generated) - self._tokens], np.uint32),
        }
        text = prefix + sequence.text[self._characters :]
        self._characters, self._tokens = len(sequence.text), len(sequence.generated)
        asked = {name: tensor for name, tensor in optional.items() if self._call.flag(f"return_{name}")}
        return {"text_output": strings(text)} | asked
