"""`python -m digvideo_build CONFIG_JSON MODEL...` downloads and exports. A failure is a line on stdout."""

import logging
import shutil
import sys
import warnings
from pathlib import Path

import transformers
from filelock import FileLock
from huggingface_hub import snapshot_download

from digvideo.errors import DigvideoError
from digvideo_build.encoders import export_encoder
from digvideo_build.lmm import export_lmm
from digvideo_server.config import Config, Weights


def export(weights: Weights, target: Path) -> None:
    """The target folder appears whole or not at all."""
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        print(f"Preparing {weights.repo} ({weights.kind}); this happens once", file=sys.stderr)
        source = _download(weights)
        draft = target.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        (export_lmm if weights.kind == "lmm" else export_encoder)(weights, source, draft)
        draft.rename(target)


def _download(weights: Weights) -> Path:
    if Path(weights.repo).is_dir():
        return Path(weights.repo)
    patterns = ["*.json", "*.jinja", "*.safetensors"]
    try:
        return Path(
            snapshot_download(
                weights.repo, revision=weights.revision, allow_patterns=patterns, ignore_patterns="*/*"
            )
        )
    except Exception as error:  # the hub's client raises the errors of its HTTP library too
        raise DigvideoError(f"downloading {weights.repo} from Hugging Face failed: {error}") from error


def main(config_json: str, *models: str) -> None:
    # The exporter and the quantizer report much that is no use to someone waiting for an answer.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    transformers.logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    config = Config.model_validate_json(config_json)
    try:
        for model in models:
            export(config.profile.weights[model], config.export_dir(model))
    except (DigvideoError, OSError) as error:
        print(*str(error).splitlines())
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
