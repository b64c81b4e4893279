"""The Triton model of one LMM replica: NVIDIA's vLLM backend, with our checks and reports added."""

from functools import partial

import vllm_backend  # NVIDIA's model.py, linked in under this name
from vllm.v1.engine import async_llm

from digvideo_server.triton import metrics
from digvideo_server.triton.vllm.input_checks import CheckedInputs
from digvideo_server.triton.vllm.request import Request
from digvideo_server.triton.vllm.step_reports import CacheLog, Pulse


class TritonPythonModel(vllm_backend.TritonPythonModel):  # type: ignore[misc]
    def initialize(self, args: dict[str, str]) -> None:
        metrics.connect()
        # The backend builds the engine itself, and passes on neither of these.
        ours = CacheLog, partial(Pulse, args["model_name"])
        reports = [*async_llm.load_stat_logger_plugin_factories(), *ours]
        async_llm.load_stat_logger_plugin_factories = lambda: reports
        async_llm.InputProcessor = CheckedInputs
        vllm_backend.GenerateRequest = Request
        super().initialize(args)
