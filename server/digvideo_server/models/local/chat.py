"""The local engine as a chat model. It only glances at a picture whose detail is not needed."""

from collections.abc import Sequence
from typing import Any

from digvideo_server.models.chat import Picture
from digvideo_server.models.local.sampling import GLANCES
from digvideo_server.models.vllm_chat import VllmChat


class LocalChat(VllmChat):
    takes_previews = True

    def _sampling(self, pictures: Sequence[Picture]) -> dict[str, Any]:
        glances = {n: GLANCES[one.detail] for n, one in enumerate(pictures) if one.detail != "full"}
        return super()._sampling(pictures) | {"extra_args": {"glances": glances}}
