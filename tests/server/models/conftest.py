"""The server's code, run here against the real models of a running server."""

import hashlib
import json
import shutil

import psutil
import pytest

from digvideo.launch import Launch
from digvideo.video_id import id_of
from digvideo.wire import Frames, IndexedVideo
from digvideo_server.a100.plan import weights_for
from digvideo_server.a100.settings import Deployment
from digvideo_server.config import LOCAL
from digvideo_server.launcher.profiles import local_config
from digvideo_server.sockets import TRITON_SOCKETS
from serving import strings


@pytest.fixture(scope="session")
def config(server, settings):
    weights = weights_for(Deployment.read(settings)) if settings else LOCAL.weights
    profile = LOCAL.model_copy(update={"weights": weights})
    return local_config(Launch(data_dir=server.data_dir)).model_copy(update={"profile": profile})


@pytest.fixture
def infer(server, responses, monkeypatch):
    """What BLS and Triton's HTTP socket are to the server's code."""

    async def infer(model, inputs, decoupled=False):
        return responses(model, inputs)[0]

    triton = next(child for child in psutil.Process(server.pid).children() if child.name() == "tritonserver")
    monkeypatch.setitem(TRITON_SOCKETS, "http", triton.cwd() / TRITON_SOCKETS["http"])
    return infer


@pytest.fixture(scope="session")
def act(responses):
    def call(action, **arguments):
        inputs = {"action": strings(action), "arguments": strings(json.dumps(arguments))}
        return responses("videos", inputs)[0]["output"].item()

    return call


@pytest.fixture(scope="session")
def register(server, act):
    """Gives the server a file, and returns its id."""

    def offer(path):
        video_id = id_of(hashlib.sha256(path.read_bytes()).hexdigest())
        act(
            "offer",
            video_id=video_id,
            name=path.name,
            path=str(shutil.copy(path, server.media_dir / video_id)),
        )
        return video_id

    return offer


@pytest.fixture(scope="session")
def demo(act, register, demo_file):
    return IndexedVideo.model_validate_json(act("index", video_id=register(demo_file)))


@pytest.fixture(scope="session")
def demo_frames(act, demo):
    return lambda *times_s: (
        Frames.model_validate_json(act("frames", video_id=demo.video_id, times_s=times_s)).frames
    )
