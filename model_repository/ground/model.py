from digvideo.wire import Query, Token
from digvideo_server.arrays import Tensors
from digvideo_server.bls import infer
from digvideo_server.config import Config
from digvideo_server.ground import Ground, Grounding
from digvideo_server.relay import Receiver
from digvideo_server.triton import Call, DecoupledModel, json_output
from digvideo_server.video import workers


class TritonPythonModel(DecoupledModel):
    def set_up(self, config: Config, name: str) -> None:
        workers.QUICK.warm_up()
        self._ground, self._receiver = Ground(infer, config), Receiver(config, self._run)

    async def handle(self, call: Call) -> None:
        await self._receiver.receive(call)

    async def _run(self, call: Call, query: Query) -> Tensors:
        def on_token(text: str) -> None:
            if query.stream:
                call.send_event("token", Token(text=text))

        async with self._ground.store.using(query.video_id) as video:
            grounding = Grounding(self._ground, video, query, call.reporter(query.progress))
            return json_output(await (grounding.ask(on_token) if query.answer else grounding.select()))
