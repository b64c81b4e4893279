"""What a server runs: its models, its defaults and its folders."""

import hashlib
import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from digvideo.names import ProfileName
from digvideo_server.paths import NativePath

CONFIG_FILE = "digvideo.json"  # at the top of an assembled model repository
CORES = len(os.sched_getaffinity(0))
BLS_THREADS = 64  # calls in flight from one Triton model to the others
_EXPORT_VERSION = 1  # raise it when an export's graph or files change


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def key(self) -> str:
        """A name for everything in here, for whatever is stored because of it."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]


class Weights(Frozen):
    """A neural model, and the form in which it is served."""

    kind: Literal["dinov2", "siglip_image", "siglip_text", "sentence", "lmm"]
    repo: str
    revision: str = "main"  # pinned wherever an index stores the model's output
    int8: bool = False
    export_version: int = _EXPORT_VERSION


class Profile(Frozen):
    weights: dict[str, Weights]  # by Triton model
    # Each role names a Triton model that speaks the vLLM backend's tensors.
    classifier: str = "lmm"
    reward: str = "lmm"
    answer: str = "lmm"
    llm_settles_unclear: bool  # whether the classifier role beats calling an unclear question localized
    reward_sees_options: bool
    frames: int
    max_answer_frames: int  # what the answer model's context holds
    answer_pixels: int
    shortlist: int
    rewards_in_flight: int


_SIGLIP = {"repo": "google/siglip-base-patch16-224", "revision": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"}

PROFILES: dict[ProfileName, Profile] = {
    "local": Profile(
        weights={
            "dinov2": Weights(
                kind="dinov2",
                repo="facebook/dinov2-small",
                revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
                int8=True,
            ),
            "dinov2_paper": Weights(
                kind="dinov2",
                repo="facebook/dinov2-base",
                revision="f9e44c814b77203eaa57a6bdbbd535f21ede1415",
            ),
            "siglip_image": Weights(
                kind="siglip_image", repo=_SIGLIP["repo"], revision=_SIGLIP["revision"], int8=True
            ),
            "siglip_text": Weights(kind="siglip_text", repo=_SIGLIP["repo"], revision=_SIGLIP["revision"]),
            "sentence": Weights(kind="sentence", repo="sentence-transformers/all-MiniLM-L6-v2"),
            "lmm": Weights(kind="lmm", repo="HuggingFaceTB/SmolVLM2-500M-Video-Instruct"),
        },
        llm_settles_unclear=False,
        reward_sees_options=False,  # given a list of answers, SmolVLM2 says Yes to every frame
        frames=8,
        max_answer_frames=96,
        # SmolVLM2 spends 64 tokens on a picture of any size. At the reward's size an r-frame is
        # the same file in both roles, so the LMM encodes it once.
        answer_pixels=262_144,
        shortlist=8,
        rewards_in_flight=8,
    )
}
ON_FIRST_USE = {"dinov2_paper"}  # only a baseline needs these


class Config(Frozen):
    profile: Profile
    data_dir: Path
    cache_dir: Path
    media: tuple[NativePath, ...] = ()

    def export_dir(self, model: str) -> Path:
        weights = self.profile.weights[model]
        return self.cache_dir / f"{weights.kind}-{weights.key()}"
