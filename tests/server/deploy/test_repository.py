"""Every profile's model repository, read with Triton's own protobuf."""

import json

import pytest

from digvideo_server.deploy import gpu_models, repository
from digvideo_server.models import exports
from digvideo_server.models.weights import ENCODERS, WHISPERS
from digvideo_server.triton.config import Config


@pytest.fixture
def assemble(tmp_path, monkeypatch):
    """Assembles a plan's repository around empty exports, as if the engine were built already."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(exports.metadata, "version", lambda _: "10.14.1")

    def assemble(plan):
        config = Config(profile=plan.profile, data_dir=tmp_path, cache_dir=tmp_path)
        for name in plan.profile.weights:
            config.export_dir(name).mkdir(exist_ok=True)
            (config.export_dir(name) / "width").write_text("768")
            (config.export_dir(name) / "NVIDIA-A100-TensorRT-10.14.1.plan").touch()
        repository.assemble(config, tmp_path / "models")
        gpu_models.place(config, plan, tmp_path / "models")
        return read_models(tmp_path / "models")

    return assemble


def read_models(folder):
    return {path.parent.name: gpu_models.read_config(path.parent) for path in folder.glob("*/config.pbtxt")}


def tensors(entries):
    return {t.name: (t.data_type, list(t.dims), getattr(t, "optional", False)) for t in entries}


def assert_complete(models, profile):
    leaves = {r for name in profile.weights.keys() - WHISPERS.keys() for r in profile.replicas_of(name)}
    assert set(models) == leaves | {"dig", "divide", "ground", "videos", "speech", "ocr"}
    flowing = tensors(models["dig"].input)
    for step in models["dig"].ensemble_scheduling.step:
        inputs, outputs = tensors(models[step.model_name].input), tensors(models[step.model_name].output)
        assert set(step.input_map) == set(inputs)
        for name, source in step.input_map.items():
            assert inputs[name][:2] == flowing[source][:2]
            assert inputs[name][2] or not flowing[source][2], f"{name} is required, but {source} is optional"
        flowing |= {target: outputs[name] for name, target in step.output_map.items()}
    assert tensors(models["dig"].output).items() <= flowing.items()


def test_the_local_repository_lines_up(local, tmp_path):
    repository.assemble(Config(profile=local, data_dir=tmp_path, cache_dir=tmp_path), tmp_path)
    assert_complete(read_models(tmp_path), local)


def test_each_examples_repository_lines_up(example, plan_for, assemble, tmp_path):
    plan = plan_for(example)
    models = assemble(plan)
    assert_complete(models, plan.profile)
    assert {name for name in ENCODERS if models[name].backend != "tensorrt"} == {"dinov2_paper"}
    assert int(models["dinov2_paper"].parameters["gpu_mem_limit"].string_value) < 2 << 30
    assert (tmp_path / "models/dinov2/1/model.plan").resolve().name == "NVIDIA-A100-TensorRT-10.14.1.plan"
    for name, engine in plan.engines.items():
        group = models[name].instance_group[0]
        placed = ("KIND_GPU", engine.gpus) if len(engine.gpus) == 1 else ("KIND_MODEL", [])
        assert (group.Kind.Name(group.kind), list(group.gpus)) == placed
        version = tmp_path / "models" / name / "1"
        assert json.loads((version / "model.json").read_text()) == engine.arguments
        assert (version / "vllm_backend.py").readlink() == plan.settings.vllm_backend / "model.py"
        assert 'os.environ["OMP_NUM_THREADS"] = "1"\nfrom' in (version / "model.py").read_text()


def test_each_tensor_parallel_replica_gets_its_own_gpus(plan_for, assemble):
    models = assemble(plan_for("[lmm]\ngpus = [2, 3, 6, 7]\ntensor_parallel = 2\nreplicas = 2"))
    assert [models[f"lmm_{n}"].parameters["GPU_DEVICE_IDS"].string_value for n in (0, 1)] == ["2,3", "6,7"]


def test_onnx_runtime_is_the_alternative_and_runs_in_fp32(plan_for, assemble):
    plan = plan_for('encoder_runtime = "onnxruntime"')
    assert (assemble(plan)["dinov2"].backend, plan.profile.weights["dinov2"].precision) == (
        "onnxruntime",
        "fp32",
    )
