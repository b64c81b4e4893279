"""The server's child process: `export CACHE_DIR WEIGHTS...` or `engine PATH`. It prints failures."""

import logging
import shutil
import sys
import warnings
from pathlib import Path

import transformers
from filelock import FileLock
from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import enable_progress_bars

from digvideo.wire.errors import DigvideoError
from digvideo_build.converted import export_reader, export_speech
from digvideo_build.encoders import export_encoder
from digvideo_build.lmm import export_chat, export_lmm
from digvideo_server.models.pieces import PIECES_FILE
from digvideo_server.models.revisions import revision_of
from digvideo_server.models.weights import Weights

_EXPORTS = {"lmm": export_lmm, "chat": export_chat, "speech": export_speech, "reader": export_reader}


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
        try:
            _EXPORTS.get(weights.kind, export_encoder)(weights, source, draft)
            if weights.in_folder and weights.revision != revision_of(weights.repo, weights.kind != "chat"):
                raise DigvideoError(f"the files in {weights.repo} changed while they were read; start again")
            (draft / "weights.json").write_text(weights.model_dump_json(), "utf-8")
            target.unlink(missing_ok=True)  # a link to an export that has been deleted
            draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _download(weights: Weights) -> Path:
    if weights.in_folder:
        return Path(weights.repo)
    patterns = ["*.json", "*.jinja", PIECES_FILE] + ["*.safetensors"] * (weights.kind != "chat")
    try:
        return Path(
            snapshot_download(
                weights.repo, revision=weights.revision, allow_patterns=patterns, ignore_patterns="*/*"
            )
        )
    except Exception as error:  # the hub's client raises the errors of its HTTP library too
        raise DigvideoError(f"downloading {weights.repo} from Hugging Face failed: {error}") from error


def main(job: str, path: str, *models: str) -> None:
    # The exporter and the quantizer report much that is no use to someone waiting for an answer.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    transformers.logging.disable_progress_bar()
    enable_progress_bars()  # those of downloads, which the line above turns off too
    try:
        if job == "engine":
            from digvideo_build.engine import build_engine  # TensorRT is only in the GPU image

            build_engine(Path(path))
        for weights in map(Weights.model_validate_json, models):
            export(weights, weights.export_dir(Path(path)))
    except (DigvideoError, OSError) as error:
        print(*str(error).splitlines())
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
