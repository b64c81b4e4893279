from digvideo_server import triton_metrics
from digvideo_server.arrays import Tensors
from digvideo_server.config import Config
from digvideo_server.library import Library
from digvideo_server.triton import Call, DecoupledModel, infer, json_output


class TritonPythonModel(DecoupledModel):
    takes_new_requests = True

    def set_up(self, config: Config, name: str) -> None:
        triton_metrics.connect()
        self._library = Library(infer, config)

    async def handle(self, call: Call) -> Tensors:
        data = call.inputs["data"].item() if "data" in call.inputs else b""
        report = call.reporter(call.flag("progress"))
        reply = await self._library.run(call.text("action"), call.text("arguments", "{}"), data, report)
        return json_output(reply)
