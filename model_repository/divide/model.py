import time

from digvideo.wire import Query, Question, Settings
from digvideo_server.arrays import Tensors
from digvideo_server.config import Config
from digvideo_server.divide import Divide
from digvideo_server.triton import Call, DecoupledModel, infer, json_output


class TritonPythonModel(DecoupledModel):
    takes_new_requests = True

    def set_up(self, config: Config, name: str) -> None:
        self._divide = Divide(infer, config)

    async def handle(self, call: Call) -> Tensors:
        options = list(call.inputs.get("options", []))
        question = Question.checked({"question": call.inputs["question"].item(), "options": options})
        settings = Settings.checked(call.text("settings", "{}"))
        started = time.perf_counter()
        query = Query(
            query_type=await self._divide.classify(question.question, settings),
            classify_s=time.perf_counter() - started,
            video_id=call.text("video_id"),
            question=question,
            settings=settings,
            answer=call.flag("answer", default=True),
            progress=call.flag("progress"),
        )
        return json_output(query)
