import json
from typing import TYPE_CHECKING

import numpy as np

from digvideo_server.core.arrays import Tensors
from digvideo_server.models.local.sampling import SamplingParams
from digvideo_server.models.tensors import strings
from digvideo_server.triton.on_demand import OnDemand
from digvideo_server.triton.requests import Call

if TYPE_CHECKING:
    from digvideo_server.models.local.text_model import TextModel


class TritonPythonModel(OnDemand["TextModel"]):
    indexes = False

    def load(self, weights: str) -> "TextModel":
        from digvideo_server.models.local.text_model import TextModel

        return TextModel(self.config.export_dir("reader"))

    def run(self, model: "TextModel", call: Call) -> Tensors:
        params = SamplingParams.checked(call.text("sampling_parameters"))
        prompt = model.tokens_of(call.text("text_input"), params.max_tokens)

        def response(text: str, tokens: int) -> Tensors:
            read, written = np.array([[len(prompt)], [tokens]], np.uint32)
            return {"text_output": strings(text), "num_input_tokens": read, "num_output_tokens": written}

        if params.allowed_token_ids:
            logprobs = model.logprobs(prompt, params.allowed_token_ids)
            described = [{token: {"logprob": logprob} for token, logprob in logprobs.items()}]
            return response("", 1) | {"logprobs": strings(json.dumps(described))}
        for text in model.write(prompt, params):
            if not call.is_wanted():
                break
            call.send(response(text, 1))
        return response("", 0)
