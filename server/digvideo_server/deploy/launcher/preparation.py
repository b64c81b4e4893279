"""Get a profile's models ready, and lay out the repository that serves them."""

import os
from pathlib import Path

import platformdirs

from digvideo.wire.errors import ServerUnavailable
from digvideo.wire.launch import Launch
from digvideo.wire.paths import cache_dir
from digvideo_server.deploy import a100, gpu_models, repository
from digvideo_server.deploy.gpus import find_gpus
from digvideo_server.deploy.local import local_profile
from digvideo_server.deploy.settings_file import SettingsFile
from digvideo_server.deploy.shape import Shape
from digvideo_server.library.format import check_format
from digvideo_server.models.exports import ensure_exported
from digvideo_server.models.weights import ON_FIRST_USE
from digvideo_server.triton.config import Config


def prepare(launch: Launch, folder: Path) -> Config:
    """All that can be refused is refused before the large downloads."""
    named = launch.data_dir or os.environ.get("DIGVIDEO_DATA_DIR")
    check_format(data_dir := Path(named or platformdirs.user_data_dir("digvideo")).resolve())
    (cache := cache_dir().resolve()).mkdir(parents=True, exist_ok=True)
    settings = SettingsFile.read(launch.settings, launch.profile)
    plan = _plan(settings, cache) if launch.profile == "a100" else None
    profile = plan.profile if plan else local_profile(settings)
    if not launch.store_only:
        later = ON_FIRST_USE if settings.encoder_runtime == "cpu" else set()
        ensure_exported(cache, [weights for name, weights in profile.weights.items() if name not in later])
    config = Config(
        profile=profile.model_copy(update={"max_requests": launch.max_requests or profile.max_requests}),
        data_dir=_link(folder / "data_dir", data_dir),
        cache_dir=_link(folder / "cache_dir", cache),
        media=tuple(path.resolve() for path in launch.media),
        quota_bytes=launch.quota_gb and round(launch.quota_gb * 1e9),
        store_only=launch.store_only,
        lazy=launch.private and not (plan and settings.lmm_runtime == "vllm"),
    )
    repository.assemble(config, folder / "models")
    if plan and not launch.store_only:
        gpu_models.place(config, plan, folder / "models")
    return config


def _plan(settings: SettingsFile, cache: Path) -> a100.Plan:
    gpus = find_gpus() if a100.gpus_in(settings) else []
    a100.check_gpus(settings, gpus)
    if (
        settings.lmm_runtime == "vllm"
        and settings.lmms()
        and not (settings.vllm_backend / "model.py").is_file()
    ):
        raise ServerUnavailable(
            f"there is no vLLM backend in {settings.vllm_backend}; run the a100 profile in its Docker image"
        )
    lmms = {name: weights for name, weights in a100.weights_for(settings).items() if name in settings.lmms()}
    ensure_exported(cache, lmms.values())
    return a100.make_plan(settings, {name: Shape.read(w.export_dir(cache)) for name, w in lmms.items()}, gpus)


def _link(link: Path, folder: Path) -> Path:
    """An ASCII name for it: inside Triton, model runtimes can open no others (see core/paths.py)."""
    link.symlink_to(folder)
    return link
