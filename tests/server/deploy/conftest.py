from pathlib import Path

import pytest

from digvideo_server.deploy.a100 import make_plan
from digvideo_server.deploy.gpus import Gpu
from digvideo_server.deploy.settings_file import SettingsFile
from digvideo_server.deploy.shape import Shape

EXAMPLES = Path(__file__).parents[3] / "docker" / "settings"


def shape(layers, kv_heads, head_dim, context, parameters, patch=None):
    text = {
        "num_hidden_layers": layers,
        "num_key_value_heads": kv_heads,
        "head_dim": head_dim,
        "max_position_embeddings": context,
    }
    vision = {"vision_config": {"patch_size": patch, "spatial_merge_size": 2}} if patch else {}
    family = {14: "qwen2_5_vl", 16: "qwen3_vl", None: "qwen3_next"}[patch]
    return Shape({"model_type": family, "text_config": text} | vision, int(2 * parameters))


# Stand-ins for these models' config.json files, which a real start downloads.
SHAPES = {
    "Qwen/Qwen2.5-VL-7B-Instruct": shape(28, 4, 128, 128_000, 8.3e9, patch=14),
    "Qwen/Qwen2.5-VL-32B-Instruct": shape(64, 8, 128, 128_000, 33.5e9, patch=14),
    "Qwen/Qwen3-VL-8B-Instruct": shape(36, 8, 128, 262_144, 8.8e9, patch=16),
    "Qwen/Qwen3-Next-80B-A3B-Instruct": shape(48, 2, 256, 262_144, 81.3e9),
}


@pytest.fixture
def plan_for(tmp_path):
    """The plan for an example's name, or for the text of a settings file."""

    def plan(settings, gib=80):
        path = EXAMPLES / settings
        if not settings.endswith(".toml"):
            (path := tmp_path / "settings.toml").write_bytes(settings.encode())
        deployment = SettingsFile.read(path, "a100")
        shapes = {name: SHAPES[lmm.model] for name, lmm in deployment.lmms().items()}
        return make_plan(deployment, shapes, [Gpu("NVIDIA A100", gib << 30)] * 8)

    return plan


@pytest.fixture(params=sorted(path.name for path in EXAMPLES.iterdir()))
def example(request):
    return request.param
