"""What both sides' tests share: above all one real Triton server with real weights.

It runs the local profile or, in the vLLM tier (docs/deployment.md), the a100 profile on the CPU. Each side's
own conftest.py gives `server_python` and `photos`.
"""

import os
import re
import socket
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import hypothesis
import pytest

from digvideo.sdk.runtime.launcher import launched
from digvideo.wire.launch import Launch
from serving import SMOLVLM, get, responses_of

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
    max_examples=200,
    database=None,
)
hypothesis.settings.load_profile("seeded")

VLLM_BACKEND = os.environ.get("DIGVIDEO_TEST_VLLM_BACKEND")
ON_THE_CPU = """
frames = 4
shortlist = 8
encoder_runtime = "cpu"
vllm_backend = "{backend}"
[lmm]
model = "{model}"
gpus = []
context_tokens = {context}
{lmm}
[lmm.engine]
dtype = "float32" # a CPU without bfloat16 takes many times as long in it
enforce_eager = true
block_size = 32
skip_mm_profiling = true
max_num_seqs = 8
{engine}
"""


def pytest_itemcollected(item):
    if "server" in item.fixturenames:
        item.add_marker("served")


@dataclass
class Server:
    address: str
    http_port: int
    metrics_port: int
    data_dir: Path
    media_dir: Path
    pid: int
    log: Path


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def vllm_settings(tmp_path_factory):
    """Writes a settings file that runs the a100 profile on the CPU. None outside the vLLM tier."""

    def write(model, lmm="", engine="", context=4096):
        path = tmp_path_factory.mktemp("settings") / "settings.toml"
        values = {"model": model, "lmm": lmm, "engine": engine, "context": context}
        path.write_text(ON_THE_CPU.format(backend=VLLM_BACKEND, **values))
        return path

    return write if VLLM_BACKEND else None


@pytest.fixture(scope="session")
def settings(vllm_settings):
    unsplit = "mm_processor_kwargs = { size = { longest_edge = 512 } }"
    return vllm_settings and vllm_settings(SMOLVLM, engine=unsplit)


@pytest.fixture(scope="session")
def server(server_python, tmp_path_factory, free_port, settings):
    data_dir, media_dir = tmp_path_factory.mktemp("störe"), tmp_path_factory.mktemp("媒体")
    ports = {"http_port": free_port(), "metrics_port": free_port()}
    profile = {"profile": "a100", "settings": settings} if settings else {}
    launch = Launch(data_dir=data_dir, media=[media_dir], grpc_port=0, **ports, **profile)
    with launched(launch, server_python) as running:
        yield Server(running.address, *ports.values(), data_dir, media_dir, running.process.pid, running.log)


@pytest.fixture(scope="session")
def demo_file(tmp_path_factory, photos):
    path = tmp_path_factory.mktemp("media") / "demo.mp4"
    photos.write_video(path, photos.DEMO)
    return path


@pytest.fixture
def make_video(tmp_path, photos):
    """Writes a video of (photograph, seconds) shots."""

    def make(*shots, name="shots.mp4", **more):
        photos.write_video(tmp_path / name, shots, **more)
        return tmp_path / name

    return make


@pytest.fixture(scope="session")
def responses(server):
    return partial(responses_of, server.address)


@pytest.fixture(scope="session")
def metric(server):
    """The sum of the server's series that have this name and these labels."""

    def read(name, **labels):
        lines = get(server.metrics_port, "/metrics").splitlines()
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        series = [
            line for line in lines if re.match(rf"{name}[{{ ]", line) and all(w in line for w in wanted)
        ]
        return sum(float(line.split()[-1]) for line in series)

    return read
