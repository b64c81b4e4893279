"""Which neural models there are."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SerializationInfo, field_serializer

from digvideo_server.core.frozen import Frozen
from digvideo_server.models.revisions import revision_of

Encoder = Literal["dinov2", "siglip_image", "siglip_text", "sentence", "ranker"]
Precision = Literal["fp32", "bf16", "int8"]
GPU_BATCH = 64
# The most that ONNX Runtime may take of a GPU for one network. By default its arena has no limit.
ENCODER_ARENA_BYTES, OCR_ARENA_BYTES = 3 << 29, 1 << 30
ON_FIRST_USE = {"dinov2_paper"}  # only a baseline needs these; on a GPU they load at the start
_EXPORT_VERSION = 1  # raise it when an export's graph or files change


class Weights(Frozen):
    """A neural model, and the form in which it is served."""

    kind: Encoder | Literal["speech", "reader", "lmm", "chat"]  # chat: vLLM has it
    repo: str  # a hub name, or a folder's absolute path
    revision: str = Field(default_factory=lambda given: revision_of(given["repo"], given["kind"] != "chat"))
    precision: Precision = "fp32"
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


DINOV2_BASE = Weights(kind="dinov2", repo="facebook/dinov2-base")
SIGLIP = "google/siglip-base-patch16-224"
# By Triton model. A profile may swap some for cheaper ones.
ENCODERS = {
    "dinov2": DINOV2_BASE,
    "dinov2_paper": DINOV2_BASE,
    "siglip_image": Weights(kind="siglip_image", repo=SIGLIP),
    "siglip_text": Weights(kind="siglip_text", repo=SIGLIP),
    "sentence": Weights(kind="sentence", repo="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
    "ranker": Weights(kind="ranker", repo="cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"),
}
# In other languages than English, the base model mostly loops; in English it takes a third of the time.
WHISPERS = {
    "english_speech": Weights(kind="speech", repo="openai/whisper-base", precision="int8"),
    "other_speech": Weights(kind="speech", repo="openai/whisper-small", precision="int8"),
}
MULTILINGUAL = "sentence", "ranker"
# FLAN-T5 large takes a third of the memory, but answers half as many questions about what is written.
READER = Weights(kind="reader", repo="ibm-granite/granite-3.3-2b-instruct", precision="int8")


def in_precision(precision: Precision, *encoders: str) -> dict[str, Weights]:
    return {name: ENCODERS[name].model_copy(update={"precision": precision}) for name in encoders}
