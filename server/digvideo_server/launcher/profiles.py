"""Get a profile's models ready, and lay out the repository that serves them."""

import os
from pathlib import Path

import platformdirs

from digvideo.errors import ServerUnavailable
from digvideo.files import cache_dir
from digvideo.launch import Launch
from digvideo_build import a100, repository
from digvideo_build.exports import ensure_exported
from digvideo_server.a100.gpus import find_gpus
from digvideo_server.a100.plan import check_gpus, gpus_in, make_plan, weights_for
from digvideo_server.a100.settings import Deployment
from digvideo_server.a100.shape import Shape
from digvideo_server.config import LOCAL, ON_FIRST_USE, Config
from digvideo_server.settings import LocalSettings


def local_config(launch: Launch) -> Config:
    data_dir = (
        launch.data_dir or os.environ.get("DIGVIDEO_DATA_DIR") or platformdirs.user_data_dir("digvideo")
    )
    cache_dir().mkdir(parents=True, exist_ok=True)
    return Config(
        profile=LOCAL,
        data_dir=Path(data_dir).resolve(),
        cache_dir=cache_dir().resolve(),
        media=tuple(path.resolve() for path in launch.media),
        request_limit=launch.max_requests,
        quota_bytes=launch.quota_gb and round(launch.quota_gb * 1e9),
        store_only=launch.store_only,
    )


def prepare_local(config: Config, models: Path, settings: LocalSettings) -> None:
    if not config.store_only:
        config = config.model_copy(update={"profile": settings.profile()})
        ensure_exported(
            config.cache_dir, [w for name, w in config.profile.weights.items() if name not in ON_FIRST_USE]
        )
    repository.assemble(
        _through_links(config, models.parent), models, only=["videos"] if config.store_only else None
    )


def prepare_a100(config: Config, models: Path, deployment: Deployment) -> None:
    """All that can be refused is refused before the large downloads."""
    gpus = find_gpus() if gpus_in(deployment) else []
    check_gpus(deployment, gpus)
    if not (deployment.vllm_backend / "model.py").is_file():
        raise ServerUnavailable(
            f"there is no vLLM backend in {deployment.vllm_backend}; run the a100 profile in its Docker image"
        )
    weights = weights_for(deployment)
    ensure_exported(config.cache_dir, [weights[name] for name in deployment.lmms()])
    shapes = {name: Shape.read(weights[name].export_dir(config.cache_dir)) for name in deployment.lmms()}
    plan = make_plan(deployment, shapes, gpus)
    on_first_use = ON_FIRST_USE if deployment.encoder_runtime == "cpu" else set()
    ensure_exported(config.cache_dir, [w for name, w in weights.items() if name not in on_first_use])
    config = config.model_copy(update={"profile": plan.profile})
    a100.assemble(_through_links(config, models.parent), plan, gpus, models)


def _through_links(config: Config, folder: Path) -> Config:
    """The same folders under ASCII names: inside Triton, model runtimes can open no others (see paths.py)."""
    links = {name: folder / name for name in ("data_dir", "cache_dir")}
    for name, link in links.items():
        link.symlink_to(getattr(config, name))
    return config.model_copy(update=links)
