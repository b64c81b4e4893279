"""What every request passes on its way into vLLM's engine, so that it harms neither the engine nor others."""

from typing import Any

from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import SamplingParams
from vllm.v1.engine.input_processor import InputProcessor
from vllm.v1.serial_utils import MsgpackDecoder, MsgpackEncoder

from digvideo.wire.errors import InvalidRequest
from digvideo_server.models.context import check_fit


class CheckedInputs(InputProcessor):  # type: ignore[misc]
    def process_inputs(self, request_id: str, prompt: Any, params: Any, *others: Any, **named: Any) -> Any:
        tokens, places = prompt["prompt_token_ids"], prompt.get("mm_placeholders", {})
        pictures = len(places.get("image", [])) + 2 * len(places.get("video", []))
        try:
            # vLLM would cut the reply short at the context's end.
            check_fit(len(tokens), pictures, params.max_tokens or 1, self.model_config.max_model_len)
            _check_types(params)
        except InvalidRequest as error:
            raise VLLMValidationError(error.to_wire()) from None  # vLLM drops the message of any other kind
        return super().process_inputs(request_id, prompt, params, *others, **named)


def _check_types(params: Any) -> None:
    """As the engine's input thread will, which dies of a wrong one."""
    try:
        MsgpackDecoder(SamplingParams).decode(MsgpackEncoder().encode(params))
    except Exception as error:
        raise InvalidRequest(f"sampling_parameters: {error}") from error
