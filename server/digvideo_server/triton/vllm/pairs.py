"""Videos of two frames, made of a request's pictures, since NVIDIA's backend takes no video."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL.Image import Image
from pydantic import ConfigDict

from digvideo.wire.errors import InvalidRequest
from digvideo.wire.requests import Request

_TICKS_A_SECOND = 1000


class Pairs(Request):
    """The `extra_args` of a request's sampling parameters."""

    model_config = ConfigDict(extra="ignore")

    pairs_s: tuple[tuple[float, float], ...] = ()  # the times of its first pictures

    def media(self, pictures: Sequence[Image]) -> dict[str, Any]:
        if (paired := 2 * len(self.pairs_s)) > len(pictures):
            raise InvalidRequest(f"pairs_s: {paired} times were sent, but only {len(pictures)} images")
        videos = list(map(_video, self.pairs_s, pictures[::2], pictures[1::2]))
        return {kind: sent for kind, sent in {"video": videos, "image": pictures[paired:]}.items() if sent}


def _video(times_s: tuple[float, float], first: Image, second: Image) -> tuple[Any, dict[str, Any]]:
    # Qwen3-VL writes a pair's time into the prompt, from its frames' numbers and their rate.
    ticks = [round(time_s * _TICKS_A_SECOND) for time_s in times_s]
    timing = {"fps": _TICKS_A_SECOND, "frames_indices": ticks, "total_num_frames": 2}
    return np.array([first, second.resize(first.size)]), timing | {"do_sample_frames": False}
