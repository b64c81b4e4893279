from typing import TYPE_CHECKING

from digvideo_server.core.arrays import Tensors
from digvideo_server.triton.on_demand import OnDemand
from digvideo_server.triton.requests import Call, json_output

if TYPE_CHECKING:
    from digvideo_server.models.local.ocr import Ocr


class TritonPythonModel(OnDemand["Ocr"]):
    def load(self, weights: str) -> "Ocr":
        if self.gpu is None:
            from digvideo_server.models.local.ocr import Ocr

            return Ocr()
        from digvideo_server.models.local.ocr_batches import BatchedOcr, cuda

        return BatchedOcr(cuda(self.gpu))

    def run(self, model: "Ocr", call: Call) -> Tensors:
        return json_output(model.read(*call.inputs["pictures"]))
