from digvideo.wire.errors import DigvideoError
from digvideo.wire.replies import Query, Usage
from digvideo.wire.requests import Conversation, Question
from digvideo.wire.settings import checked_settings
from digvideo_server.core.arrays import Tensors
from digvideo_server.core.telemetry import timed, trace
from digvideo_server.pipeline import conversation
from digvideo_server.pipeline.divide import Divide
from digvideo_server.triton import handoff
from digvideo_server.triton.admission import Admission
from digvideo_server.triton.bls import models_of
from digvideo_server.triton.config import Config
from digvideo_server.triton.requests import Call, DecoupledModel, json_output


class TritonPythonModel(DecoupledModel):
    def set_up(self, config: Config, name: str) -> None:
        self._models = models_of(config, ready=[config.profile.classifier])
        self._admission, self._divide = Admission(config, "questions"), Divide(self._models)

    async def handle(self, call: Call) -> Tensors | DigvideoError:
        async def classify() -> Tensors:
            return json_output(await self._query(call))

        if call.requested == {"handoff"}:
            return await handoff.send(self._admission, call, lambda: self._query(call))
        return await self._admission.serve(call, "classify", classify)

    async def _query(self, call: Call) -> Query:
        options = list(call.inputs.get("options", []))
        question = Question.checked({"question": call.inputs["question"].item(), "options": options})
        settings = checked_settings(call.text("settings", "{}"))
        history, video_id = Conversation.checked(call.text("history", "{}")).history, call.text("video_id")
        with timed("classify"):
            question = await conversation.with_its_things(question, history, self._models, video_id)
            anchors = await conversation.anchors(question, history, self._divide, settings)
            query_type, worded = await self._divide.classify(question.question, settings)
        return Query(
            query_type="localized" if anchors else query_type,
            worded=worded,
            classify_s=trace().timings_s["classify"],
            usage=Usage(**trace().usage),
            video_id=video_id,
            question=question,
            anchors=anchors,
            settings=settings,
            answer=call.flag("answer", default=True),
            progress=call.flag("progress"),
            stream=call.flag("stream"),
        )
