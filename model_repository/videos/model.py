from importlib import import_module

from digvideo.errors import DigvideoError
from digvideo_server.arrays import Tensors
from digvideo_server.bls import infer
from digvideo_server.config import Config
from digvideo_server.front import Front
from digvideo_server.library import ACTIONS, Library
from digvideo_server.triton import Call, DecoupledModel, json_output
from digvideo_server.video import workers


class TritonPythonModel(DecoupledModel):
    def set_up(self, config: Config, name: str) -> None:
        if not config.store_only:  # now, and not while the first video waits
            workers.QUICK.warm_up(1)
            workers.INDEXING.warm_up()
            import_module("scipy.signal")
        self._front, self._library = Front(config, "videos"), Library(infer, config)

    async def handle(self, call: Call) -> Tensors | DigvideoError:
        action, arguments = call.text("action"), call.text("arguments", "{}")

        async def run() -> Tensors:
            data = call.inputs["data"].item() if "data" in call.inputs else b""
            report = call.reporter(call.flag("progress"))
            return json_output(await self._library.run(action, arguments, data, report))

        return await self._front.serve(call, action if action in ACTIONS else "unknown", run)
