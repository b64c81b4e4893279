"""The settings file. docs/operating.md describes it, and docs/deployment.md the keys that need `a100`."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from digvideo.wire.errors import InvalidRequest
from digvideo.wire.names import ProfileName
from digvideo.wire.requests import Request
from digvideo_server.models.remote.endpoint import Endpoint
from digvideo_server.models.weights import ENCODERS, WHISPERS, Weights

# A hub name or a folder. A folder is made absolute, because Triton runs in another.
Model = Annotated[
    str, Field(min_length=1), AfterValidator(lambda m: str(Path(m).resolve()) if Path(m).is_dir() else m)
]
Gpus = list[Annotated[int, Field(ge=0)]]
_ROLES = "lmm", "reward", "classifier"
_VARIABLES = {"url": "DIGVIDEO_LMM_URL", "model": "DIGVIDEO_LMM_MODEL"}
_LOCAL_KEYS = {"scene_model", "image_text_model", *_ROLES}
_LOCAL_LMM = {"model": "HuggingFaceTB/SmolVLM2-500M-Video-Instruct", "gpus": []}


class LmmSettings(Request):
    model: Model = "Qwen/Qwen2.5-VL-7B-Instruct"
    gpus: Gpus = Field([0])  # none runs it on the CPU, for tests
    replicas: int = Field(1, ge=1)
    tensor_parallel: int = Field(1, ge=1)
    context_tokens: int = Field(32_768, ge=2048)
    engine: dict[str, Any] = Field({})  # further vLLM engine arguments

    @model_validator(mode="after")
    def _fills_its_gpus(self) -> Self:
        needed = self.replicas * self.tensor_parallel
        if self.gpus and len(self.gpus) != needed:
            raise ValueError(f"replicas x tensor_parallel is {needed}, but gpus lists {len(self.gpus)}")
        return self


def _section(given: Any) -> Any:
    """Chosen here, because pydantic would report a fault in the terms of the wrong kind."""
    return (Endpoint if _is_remote(given) else LmmSettings).model_validate(given)


Section = Annotated[LmmSettings | Endpoint, BeforeValidator(_section)]


class SettingsFile(Request):
    scene_model: Model | None = None
    image_text_model: Model | None = None
    frames: int = Field(32, ge=1, le=1024)
    frame_pixels: int = Field(392 * 224, ge=64 * 64)
    pair_frames: bool = True
    keep_samples: bool = True
    reward_pixels: int = Field(392 * 224, ge=64 * 64)
    shortlist: int = Field(256, ge=0)
    encoder_runtime: Literal["tensorrt", "onnxruntime", "cpu"] = "tensorrt"
    encoder_gpus: Gpus = Field([0], min_length=1)  # they also decode
    lmm_runtime: Literal["vllm", "local"] = "vllm"
    vllm_backend: Path = Path("/opt/tritonserver/backends/vllm")
    lmm: Section = LmmSettings()  # answers, and plays each role that has no model of its own
    reward: Section | None = None
    classifier: Section | None = None

    @classmethod
    def read(cls, path: Path | None, profile: ProfileName) -> Self:
        for_all = _endpoint_in_the_environment()
        try:
            given = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
            if for_all:
                given = {key: value for key, value in given.items() if key not in _ROLES} | {
                    "lmm": dict(for_all)
                }
            if profile == "local":
                _allow_only(_LOCAL_KEYS, given, "", "the local profile")
                given |= {"encoder_runtime": "cpu", "lmm_runtime": "local"}
            if given.get("lmm_runtime") == "local":
                given.setdefault("lmm", {})
                for name in given.keys() & _ROLES:
                    if isinstance(section := given[name], dict) and not _is_remote(section):
                        _allow_only({"model"}, section, f"{name}.", "the local engine")
                        given[name] = _LOCAL_LMM | section
            return cls.checked(given)
        except (InvalidRequest, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InvalidRequest(f"{path}: {error}") from error

    @model_validator(mode="after")
    def _one_lmm_to_a_gpu(self) -> Self:
        gpus = [gpu for lmm in self.lmms().values() for gpu in lmm.gpus]
        if shared := sorted({gpu for gpu in gpus if gpus.count(gpu) > 1}):
            raise ValueError(f"GPU {shared[0]} is listed twice, but an LMM takes all of a GPU's free memory")
        return self

    @model_validator(mode="after")
    def _one_host_to_a_key(self) -> Self:
        hosts: dict[str, str] = {}
        for name, one in self.endpoints().items():
            if one.key and hosts.setdefault(one.key_variable, one.host) != one.host:
                raise ValueError(
                    f"{one.key_variable} would go to two hosts; set {name}.key_variable to another, or to ''"
                )
        return self

    def lmms(self) -> dict[str, LmmSettings]:
        """Those that run here."""
        return {name: one for name in _ROLES if isinstance(one := getattr(self, name), LmmSettings)}

    def endpoints(self) -> dict[str, Endpoint]:
        return {name: one for name in _ROLES if isinstance(one := getattr(self, name), Endpoint)}

    def gpus_of_encoders(self) -> list[int]:
        return [] if self.encoder_runtime == "cpu" else self.encoder_gpus

    def weights(self, **own_encoders: Weights) -> dict[str, Weights]:
        """By Triton model. An encoder that is named here has the precision of the one that it replaces."""
        weights, named = ENCODERS | WHISPERS | own_encoders, {"dinov2": self.scene_model}
        named |= dict.fromkeys(["siglip_image", "siglip_text"], self.image_text_model)
        for name, repo in named.items():
            if repo and repo != weights[name].repo:
                weights[name] = Weights(kind=weights[name].kind, repo=repo, precision=weights[name].precision)
        kind = "chat" if self.lmm_runtime == "vllm" else "lmm"
        for name, lmm in self.lmms().items():
            chosen = {"revision": lmm.engine["revision"]} if "revision" in lmm.engine else {}
            weights[name] = Weights(kind=kind, repo=lmm.model, **chosen)
        return weights


def _is_remote(section: Any) -> bool:
    return isinstance(section, dict) and "url" in section


def _endpoint_in_the_environment() -> Endpoint | None:
    given = {
        field: value for field, name in _VARIABLES.items() if (value := os.environ.get(name, "").strip())
    }
    try:
        return Endpoint.checked(given) if given else None
    except InvalidRequest as error:
        raise InvalidRequest(f"{' and '.join(_VARIABLES.values())}: {error}") from None


def _allow_only(keys: set[str], given: dict[str, Any], prefix: str, taker: str) -> None:
    if others := sorted(given.keys() - keys):
        raise InvalidRequest(f"{prefix}{others[0]}: {taker} takes only {', '.join(sorted(keys))}")
