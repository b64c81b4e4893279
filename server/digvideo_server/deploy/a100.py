"""The `a100` profile: size each vLLM engine for its card, and refuse what cannot fit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from digvideo.wire.errors import InvalidRequest
from digvideo_server.deploy.gpus import Gpu
from digvideo_server.deploy.settings_file import LmmSettings, SettingsFile
from digvideo_server.deploy.shape import Shape
from digvideo_server.method.reward import PAPER_REWARD_PIXELS
from digvideo_server.models.profile import Profile, replica_names
from digvideo_server.models.weights import ENCODERS, MULTILINGUAL, Weights, in_precision

GIB = 1 << 30
# Estimates of the memory outside vLLM's reservation: its context and graphs, and an encoder GPU's others.
_SPARE_BYTES = 3 * GIB
_ENCODER_BYTES = {"tensorrt": 4 * GIB, "onnxruntime": 7 * GIB}
_SPEECH_BYTES, _TEXT_BYTES, _DECODER_BYTES = 2 * GIB, 2 * GIB, 3 * GIB
_ACTIVATION_BYTES = 3 * GIB  # inside the reservation
_TEXT_TOKENS = 1024  # for a question, its options and the answer
_LINES, _OVERVIEW_LINES = 24, 96
_LABEL_TOKENS = 16  # a frame's time, and the markers around its picture
_PAIR_TOKENS = 8  # beyond its frames' labels, for the time that Qwen3-VL gives it
_REWARD_TEXT_TOKENS = 80
_SCENES_IF_STOPPING, _SCENES_WITHOUT_SHORTLIST = 64, 256  # that a video's questions score
_CONCURRENCY = 16  # for each replica that rewards
_REMOTE_SHORTLIST, _REMOTE_FRAMES = 8, 256
_ENCODERS_ON = {
    "tensorrt": in_precision("bf16", *(ENCODERS.keys() - {"dinov2_paper"})),
    "onnxruntime": {},
    "cpu": in_precision("int8", *MULTILINGUAL),
}


@dataclass(frozen=True)
class Engine:
    """One replica of an LMM, as a Triton model on the vLLM backend."""

    gpus: list[int]
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    settings: SettingsFile
    profile: Profile
    engines: dict[str, Engine]
    gpus: Sequence[Gpu]


def weights_for(settings: SettingsFile) -> dict[str, Weights]:
    return settings.weights(**_ENCODERS_ON[settings.encoder_runtime])


def check_gpus(settings: SettingsFile, gpus: Sequence[Gpu]) -> None:
    if (last := max(gpus_in(settings), default=-1)) >= len(gpus):
        raise InvalidRequest(f"the settings use GPU {last}, but there are only {len(gpus)}, counted from 0")


def gpus_in(settings: SettingsFile) -> set[int]:
    return {*settings.gpus_of_encoders(), *(gpu for lmm in settings.lmms().values() for gpu in lmm.gpus)}


def make_plan(settings: SettingsFile, shapes: Mapping[str, Shape], gpus: Sequence[Gpu]) -> Plan:
    lmms, reward = settings.lmms(), "reward" if settings.reward else "lmm"
    for name in {"lmm", reward} & lmms.keys():
        if not shapes[name].sees_images:
            raise InvalidRequest(f"{name}.model: {lmms[name].model} takes no images")
    max_frames = (
        _max_frames(settings, shapes["lmm"]) if "lmm" in lmms else max(settings.frames, _REMOTE_FRAMES)
    )

    engines, kv_tokens = {}, {}
    for name, lmm in lmms.items():
        arguments = _engine_arguments(settings, name, shapes[name], max_frames if name == "lmm" else 1)
        for n, replica in enumerate(replica_names(name, lmm.replicas)):
            own = lmm.gpus[n * lmm.tensor_parallel : (n + 1) * lmm.tensor_parallel]
            share, kv_tokens[name, n] = _memory(settings, name, shapes[name], {gpu: gpus[gpu] for gpu in own})
            engines[replica] = Engine(own, arguments | share | lmm.engine)

    stops_early = reward in lmms and "shortlist" not in settings.model_fields_set
    if reward in lmms:
        shortlist, replicas = settings.shortlist, lmms[reward].replicas
        scene_tokens = shapes[reward].frame_tokens(settings.reward_pixels) + _REWARD_TEXT_TOKENS
        video_tokens = (
            _SCENES_IF_STOPPING if stops_early else shortlist or _SCENES_WITHOUT_SHORTLIST
        ) * scene_tokens
        least_kv_tokens = min(tokens for (name, _), tokens in kv_tokens.items() if name == reward)
        # Half of the cache, since answers and the questions' own tokens pass through it too.
        videos_at_once = max(least_kv_tokens // 2 // video_tokens, 1)
    else:  # each scene would be paid for, in every question
        shortlist = settings.shortlist if "shortlist" in settings.model_fields_set else _REMOTE_SHORTLIST
        replicas, videos_at_once = 1, _CONCURRENCY
    profile = Profile(
        weights=weights_for(settings),
        endpoints=settings.endpoints(),
        replicas={name: lmm.replicas for name, lmm in lmms.items()},
        classifier="classifier" if settings.classifier else "lmm",
        reward=reward,
        llm_settles_unclear=True,
        small_rewarder=False,
        lines=_LINES,
        overview_lines=_OVERVIEW_LINES,
        frames=settings.frames,
        max_answer_frames=max_frames,
        pairs_frames="lmm" in lmms and _pairs_frames(settings, shapes["lmm"]),
        answer_pixels=settings.frame_pixels,
        keeps_samples=settings.keep_samples,
        paper_answer_pixels=settings.frame_pixels,
        reward_pixels=settings.reward_pixels,
        shortlist=shortlist,
        stops_early=stops_early,
        rewards_in_flight=32,
        paper_rewards_in_flight=32,
        videos_at_once=videos_at_once,
        concurrency=_CONCURRENCY * replicas,
        max_requests=max(2 * _CONCURRENCY * replicas, 256),
        decode_gpus=tuple(settings.gpus_of_encoders()),
    )
    return Plan(settings, profile, engines if settings.lmm_runtime == "vllm" else {}, gpus)


def _context_tokens(lmm: LmmSettings, shape: Shape) -> int:
    return min(lmm.context_tokens, shape.context_tokens)


def _pairs_frames(settings: SettingsFile, shape: Shape) -> bool:
    return settings.pair_frames and shape.takes_pairs


def _max_frames(settings: SettingsFile, shape: Shape) -> int:
    frame_tokens = shape.frame_tokens(settings.frame_pixels)
    if _pairs_frames(settings, shape):
        frame_tokens = math.ceil((frame_tokens + _PAIR_TOKENS) / 2)
    frame_tokens += _LABEL_TOKENS
    context_tokens = _context_tokens(settings.lmms()["lmm"], shape)
    most = (context_tokens - _TEXT_TOKENS) // frame_tokens
    if settings.frames > most:
        needed = settings.frames * frame_tokens + _TEXT_TOKENS
        remedy = (
            f"set lmm.context_tokens = {needed}" if needed <= shape.context_tokens else "lower frame_pixels"
        )
        raise InvalidRequest(
            f"frames: {settings.frames} do not fit a context of {context_tokens} tokens, but {most} would; "
            f"or {remedy}"
        )
    return most


def _engine_arguments(settings: SettingsFile, name: str, shape: Shape, images: int) -> dict[str, Any]:
    lmm = settings.lmms()[name]
    arguments: dict[str, Any] = {
        "model": lmm.model,
        "tensor_parallel_size": lmm.tensor_parallel,
        "max_model_len": _context_tokens(lmm, shape),
        "enable_prefix_caching": True,
        "logprobs_mode": "processed_logprobs",  # a reward needs Yes and No even when neither is likely
        "generation_config": "vllm",  # a model's own sampling defaults would bend the probabilities
    }
    if not (
        weights := weights_for(settings)[name]
    ).in_folder:  # the commit whose tokenizer our prompts are made with
        arguments |= {"revision": weights.revision, "tokenizer_revision": weights.revision}
    pairs = images // 2 if _pairs_frames(settings, shape) else 0
    if shape.sees_images:
        arguments["limit_mm_per_prompt"] = {"image": images, "video": {"count": pairs, "num_frames": 2}}
    if shape.token_side:  # or vLLM sets memory aside for a picture of 12 megapixels
        answer_pixels = settings.frame_pixels * (2 if pairs else 1)  # Qwen3-VL's limit is for a whole video
        least, most = 64 * 64, 2 * max(answer_pixels, settings.reward_pixels, PAPER_REWARD_PIXELS)
        arguments["mm_processor_kwargs"] = {"min_pixels": least, "max_pixels": most}
    return arguments


def _memory(
    settings: SettingsFile, name: str, shape: Shape, gpus: Mapping[int, Gpu]
) -> tuple[dict[str, float], int]:
    """One replica's share of its cards, and an estimate of the tokens that its KV cache then holds."""
    context_tokens = _context_tokens(settings.lmms()[name], shape)
    if not gpus:
        return {}, context_tokens
    card_bytes = min(gpu.memory_bytes for gpu in gpus.values())
    reserved_bytes = card_bytes - _SPARE_BYTES
    if not gpus.keys().isdisjoint(settings.gpus_of_encoders()):
        reserved_bytes -= (
            _ENCODER_BYTES[settings.encoder_runtime] + _SPEECH_BYTES + _TEXT_BYTES + _DECODER_BYTES
        )
    kv_bytes = len(gpus) * (reserved_bytes - _ACTIVATION_BYTES) - shape.weights_bytes
    kv_tokens = kv_bytes // shape.kv_bytes_per_token
    if kv_tokens < context_tokens:
        raise InvalidRequest(
            f"{name}: {shape.weights_bytes / GIB:.0f} GiB of weights leave {max(kv_tokens, 0)} tokens "
            f"on gpus = {list(gpus)}, not {context_tokens}; raise tensor_parallel or lower context_tokens"
        )
    return {"gpu_memory_utilization": round(reserved_bytes / card_bytes, 3)}, kv_tokens
