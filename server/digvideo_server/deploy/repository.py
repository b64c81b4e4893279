"""Lay out the model repository that Triton serves."""

import shutil
from pathlib import Path

from digvideo_server.models.weights import ENCODERS
from digvideo_server.triton.config import CONFIG_FILE, Config

SOURCE = Path(__file__).with_name("model_repository")


def assemble(config: Config, target: Path) -> None:
    sources = {path.parent.name: path.parent for path in SOURCE.glob("*/config.pbtxt")}
    engine = sources.pop("lmm")
    if not config.profile.has_reader:
        del sources["reader"]
    sources |= {name: engine for name, weights in config.profile.weights.items() if weights.kind == "lmm"}
    for name in ["videos"] if config.store_only else sources:
        (version := target / name / "1").mkdir(parents=True)
        shutil.copy(sources[name] / "config.pbtxt", version.parent)
        if (code := SOURCE / "encoder.py" if name in ENCODERS else sources[name] / "model.py").exists():
            shutil.copy(code, version / "model.py")
    (target / CONFIG_FILE).write_text(config.model_dump_json(), "utf-8")
