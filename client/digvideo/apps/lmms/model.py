"""digvideo in the shape of one of the harness's models."""

from collections.abc import Sequence
from typing import Any, NoReturn

from lmms_eval.api.instance import Instance
from lmms_eval.api.model import lmms

from digvideo.apps.lmms.answers import Answerer, Asked

_FOR_LOCAL_WEIGHTS = "batch_size", "max_batch_size", "device"  # the harness passes these to every model


class Digvideo(lmms):  # type: ignore[misc]  # the harness has no types
    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self._answerer = Answerer({k: v for k, v in arguments.items() if k not in _FOR_LOCAL_WEIGHTS})

    def generate_until(self, requests: Sequence[Instance]) -> list[str]:
        return self._answerer.replies([self._asked(request) for request in requests])

    def loglikelihood(self, requests: Sequence[Instance]) -> NoReturn:
        raise NotImplementedError("digvideo gives no likelihoods; take a task of the type generate_until")

    def generate_until_multi_round(self, requests: Sequence[Instance]) -> NoReturn:
        raise NotImplementedError("digvideo takes only tasks of the type generate_until")

    def _asked(self, request: Instance) -> Asked:
        prompt, generation, visuals_of, number, task, split = request.args
        return Asked(f"{task}/{number}", prompt, visuals_of(self.task_dict[task][split][number]), generation)
