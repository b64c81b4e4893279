"""Put the leaf models of the `a100` profile into a repository. The orchestration stays as it is."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

from digvideo_server.deploy import repository
from digvideo_server.deploy.a100 import Engine, Plan
from digvideo_server.models.exports import ensure_engine
from digvideo_server.models.weights import ENCODER_ARENA_BYTES, ENCODERS, GPU_BATCH
from digvideo_server.triton.config import Config

_Group = model_config_pb2.ModelInstanceGroup
# vLLM's own choice for serving on a GPU, which the launcher's value for the CPU's models would override.
_ONE_THREAD = 'import os\nos.environ["OMP_NUM_THREADS"] = "1"\n'


def place(config: Config, plan: Plan, target: Path) -> None:
    for name, engine in plan.engines.items():
        _place_vllm(name, engine, plan.settings.vllm_backend.resolve(), target)
    encoder_gpus = plan.settings.gpus_of_encoders()
    for name in ENCODERS if encoder_gpus else []:
        export_dir = config.export_dir(name)
        if config.profile.weights[name].precision == "bf16":
            file = ensure_engine(export_dir, {gpu: plan.gpus[gpu].name for gpu in encoder_gpus})
        else:
            file = export_dir / "model.onnx"
        _place_encoder(name, file, int((export_dir / "width").read_text()), encoder_gpus, target)


def read_config(folder: Path) -> Any:
    return text_format.Parse((folder / "config.pbtxt").read_text(), model_config_pb2.ModelConfig())


def _place_vllm(name: str, engine: Engine, backend: Path, target: Path) -> None:
    model = read_config(repository.SOURCE / "lmm")  # the local model has the backend's tensors
    group = model.instance_group[0]
    if len(engine.gpus) == 1:
        group.kind, group.gpus[:] = _Group.KIND_GPU, engine.gpus
    else:
        group.kind = _Group.KIND_MODEL
        model.parameters["GPU_DEVICE_IDS"].string_value = ",".join(map(str, engine.gpus))
    model.parameters["REPORT_CUSTOM_METRICS"].string_value = "true"
    version = _rewrite(target / name, model)
    (version / "model.json").write_text(json.dumps(engine.arguments, indent=1))
    source = "from digvideo_server.triton.vllm.replica import TritonPythonModel\n"
    is_limited = engine.gpus and "OMP_NUM_THREADS" not in os.environ
    (version / "model.py").write_text(_ONE_THREAD + source if is_limited else source)
    (version / "vllm_backend.py").symlink_to(backend / "model.py")
    (version / "utils").symlink_to(backend / "utils")


def _place_encoder(name: str, file: Path, width: int, gpus: list[int], target: Path) -> None:
    model = read_config(target / name)
    model.backend = "tensorrt" if file.suffix == ".plan" else "onnxruntime"
    model.platform = f"{model.backend}_{file.suffix[1:]}"
    model.default_model_filename = f"model{file.suffix}"
    if model.backend == "tensorrt":
        model.max_batch_size = GPU_BATCH
    else:
        model.parameters["gpu_mem_limit"].string_value = str(ENCODER_ARENA_BYTES)
    model.dynamic_batching.max_queue_delay_microseconds = 1000
    model.output[0].dims[:] = [width]  # these backends refuse -1 where the graph is fixed
    model.instance_group[0].kind, model.instance_group[0].gpus[:] = _Group.KIND_GPU, gpus
    (_rewrite(target / name, model) / model.default_model_filename).symlink_to(file)


def _rewrite(folder: Path, model: Any) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "1").mkdir(parents=True)
    (folder / "config.pbtxt").write_text(text_format.MessageToString(model))
    return folder / "1"
