from typing import TYPE_CHECKING

import numpy as np

from digvideo_server.core.arrays import Tensors
from digvideo_server.media.workers import WORKERS
from digvideo_server.triton.on_demand import OnDemand
from digvideo_server.triton.requests import Call, json_output

if TYPE_CHECKING:
    from digvideo_server.models.local.whisper import Whisper


class TritonPythonModel(OnDemand["Whisper"]):
    def load(self, weights: str) -> "Whisper":
        from digvideo_server.models.local import whisper

        folder = self.config.export_dir(weights)
        return whisper.on_cores(folder, WORKERS) if self.gpu is None else whisper.on_gpu(folder, self.gpu)

    def run(self, model: "Whisper", call: Call) -> Tensors:
        sound, language = call.inputs["sound"].astype(np.float32) / 32768, call.text("language")
        return json_output(model.hear(sound, language) if language else model.languages(sound))
