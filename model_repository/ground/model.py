from digvideo.wire import Query
from digvideo_server import triton_metrics
from digvideo_server.arrays import Tensors
from digvideo_server.config import Config
from digvideo_server.ground import Ground, Grounding
from digvideo_server.triton import Call, DecoupledModel, infer, json_output


class TritonPythonModel(DecoupledModel):
    def set_up(self, config: Config, name: str) -> None:
        triton_metrics.connect()
        self._ground = Ground(infer, config)

    async def handle(self, call: Call) -> Tensors:
        query = Query.model_validate_json(call.text("query"))
        grounding = Grounding(self._ground, query, call.reporter(query.progress))
        return json_output(await (grounding.ask() if query.answer else grounding.select()))
