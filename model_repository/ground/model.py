from digvideo.wire.replies import Query, Token
from digvideo_server.core.arrays import Tensors
from digvideo_server.library.videos import Store
from digvideo_server.media import workers
from digvideo_server.pipeline.conversation import at_its_moment
from digvideo_server.pipeline.ground import ground
from digvideo_server.pipeline.methods import recipe_for
from digvideo_server.pipeline.recipe import Inquiry
from digvideo_server.triton.bls import models_of
from digvideo_server.triton.config import Config
from digvideo_server.triton.handoff import Receiver
from digvideo_server.triton.requests import Call, DecoupledModel, json_output


class TritonPythonModel(DecoupledModel):
    def set_up(self, config: Config, name: str) -> None:
        workers.QUICK.warm_up()
        self._models = models_of(config, ready=["siglip_text", config.profile.reward, config.profile.answer])
        self._store, self._receiver = Store(config.data_dir), Receiver(self._run)

    async def handle(self, call: Call) -> None:
        await self._receiver.receive(call)

    async def _run(self, call: Call, query: Query) -> Tensors:
        def on_token(text: str) -> None:
            if query.stream:
                call.send_event("token", Token(text=text))

        async with self._store.using(query.video_id) as video:
            inquiry = await at_its_moment(Inquiry(query, video, self._models, call.reporter(query.progress)))
            recipe = recipe_for(query.settings, self._models.profile, query.query_type, query.worded)
            return json_output(await ground(inquiry, recipe, on_token))
