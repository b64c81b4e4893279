from digvideo_server.arrays import Tensors
from digvideo_server.library import Library
from digvideo_server.triton import Call, DecoupledModel, infer, json_output, load_config


class TritonPythonModel(DecoupledModel):
    def initialize(self, args: dict[str, str]) -> None:
        self._library = Library(infer, load_config(args))

    async def handle(self, call: Call) -> Tensors:
        data = call.inputs["data"].item() if "data" in call.inputs else b""
        report = call.reporter(call.flag("progress"))
        reply = await self._library.run(call.text("action"), call.text("arguments", "{}"), data, report)
        return json_output(reply)
