from digvideo.wire import Query
from digvideo_server.arrays import Tensors
from digvideo_server.ground import Ground, Grounding
from digvideo_server.triton import Call, DecoupledModel, infer, json_output, load_config


class TritonPythonModel(DecoupledModel):
    def initialize(self, args: dict[str, str]) -> None:
        self._ground = Ground(infer, load_config(args))

    async def handle(self, call: Call) -> Tensors:
        query = Query.model_validate_json(call.text("query"))
        grounding = Grounding(self._ground, query, call.reporter(query.progress))
        return json_output(await (grounding.ask() if query.answer else grounding.select()))
