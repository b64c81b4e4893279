"""What a server runs: its models, its defaults and its folders."""

import hashlib
from pathlib import Path
from typing import Literal

import loky
from pydantic import BaseModel, ConfigDict, Field, SerializationInfo, field_serializer

from digvideo_server.paths import NativePath
from digvideo_server.revisions import revision_of

CONFIG_FILE = "digvideo.json"  # at the top of an assembled model repository
CORES: int = loky.cpu_count()  # unlike os.process_cpu_count, it knows a container's CPU limit
GPU_BATCH = 64
BLS_THREADS = 128  # calls in flight from one Triton model to the others
_EXPORT_VERSION = 1  # raise it when an export's graph or files change


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def key(self) -> str:
        """A name for everything in here, for whatever is stored because of it."""
        return hashlib.sha256(self.model_dump_json(context="key").encode()).hexdigest()[:12]


class Weights(Frozen):
    """A neural model, and the form in which it is served."""

    kind: Literal["dinov2", "siglip_image", "siglip_text", "sentence", "lmm", "chat"]  # chat: vLLM has it
    repo: str  # a hub name, or a folder's absolute path
    revision: str = Field(default_factory=lambda given: revision_of(given["repo"], given["kind"] != "chat"))
    precision: Literal["fp32", "fp16", "int8"] = "fp32"
    export_version: int = _EXPORT_VERSION
    # What DINOv2 scales its input down to. Left out at its default, so that stored keys stay as they were.
    side: int = Field(224, exclude_if=lambda side: side == 224)

    @property
    def in_folder(self) -> bool:
        return Path(self.repo).is_absolute()

    @field_serializer("repo")
    def _repo(self, repo: str, info: SerializationInfo) -> str:
        """Where a folder lies is no part of a key: its revision says what is in it."""
        return "" if self.in_folder and info.context == "key" else repo

    def export_dir(self, cache_dir: Path) -> Path:
        return cache_dir / f"{self.kind}-{self.key()}"


class Profile(Frozen):
    weights: dict[str, Weights]  # by Triton model
    replicas: dict[str, int] = {}
    # Each role names a Triton model that speaks the vLLM backend's tensors.
    classifier: str = "lmm"
    reward: str = "lmm"
    answer: str = "lmm"
    llm_settles_unclear: bool  # whether the classifier role beats calling an unclear question localized
    reward_sees_options: bool
    weighs_similarity: bool  # whether the reward model is so weak that the image-text model gets a say
    frames: int
    max_answer_frames: int  # what the answer model's context holds
    answer_pixels: int
    paper_answer_pixels: int = 392 * 224
    reward_pixels: int
    shortlist: int
    rewards_in_flight: int
    paper_rewards_in_flight: int
    videos_at_once: int  # whose r-frames fit in one reward replica's KV cache together
    concurrency: int  # how many questions at once keep the models busy
    max_requests: int
    decode_gpus: tuple[int, ...] = ()


def replica_names(model: str, count: int) -> list[str]:
    """Replicas are Triton models, not instances of one, so that a video can keep to the one that knows it."""
    return [model] if count == 1 else [f"{model}_{n}" for n in range(count)]


DINOV2_SMALL = Weights(kind="dinov2", repo="facebook/dinov2-small")
DINOV2_BASE = Weights(kind="dinov2", repo="facebook/dinov2-base")
SIGLIP_IMAGE = Weights(kind="siglip_image", repo="google/siglip-base-patch16-224")
SIGLIP_TEXT = SIGLIP_IMAGE.model_copy(update={"kind": "siglip_text"})
SENTENCE = Weights(kind="sentence", repo="sentence-transformers/all-MiniLM-L6-v2")

LOCAL = Profile(
    weights={
        "dinov2": DINOV2_SMALL.model_copy(update={"precision": "int8", "side": 126}),
        "dinov2_paper": DINOV2_BASE,
        "siglip_image": SIGLIP_IMAGE.model_copy(update={"precision": "int8"}),
        "siglip_text": SIGLIP_TEXT,
        "sentence": SENTENCE,
        "lmm": Weights(kind="lmm", repo="HuggingFaceTB/SmolVLM2-500M-Video-Instruct"),
    },
    llm_settles_unclear=False,
    reward_sees_options=False,  # given a list of answers, SmolVLM2 says Yes to every frame
    weighs_similarity=True,
    frames=8,
    max_answer_frames=96,
    # SmolVLM2 spends 64 tokens on a picture of any size. At one size an r-frame is the same file in
    # both roles, so the LMM encodes it once.
    answer_pixels=262_144,
    reward_pixels=262_144,
    shortlist=6,
    rewards_in_flight=24,  # their questions fill one step of the engine
    paper_rewards_in_flight=8,  # the published recipe's batch
    videos_at_once=8,
    concurrency=4,
    max_requests=64,
)
ON_FIRST_USE = {"dinov2_paper"}  # only a baseline needs these; on a GPU they load at the start


class Config(Frozen):
    profile: Profile
    data_dir: Path
    cache_dir: Path
    media: tuple[NativePath, ...] = ()
    tickets_dir: Path = Path("tickets")  # Triton runs in the launcher's own folder
    request_limit: int | None = None
    quota_bytes: int | None = None
    store_only: bool = False

    def max_requests(self) -> int:
        return self.request_limit or self.profile.max_requests

    def export_dir(self, model: str) -> Path:
        return self.profile.weights[model].export_dir(self.cache_dir)
