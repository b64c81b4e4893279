"""These tests import the server's code, so they run on its Python. Some call a running server's models."""

import json
import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest

import chat_servers
import digvideo_server.diagnostics.photos
from digvideo.sdk.runtime.launcher import Python
from digvideo.wire.paths import cache_dir
from digvideo.wire.replies import Frames, IndexedVideo
from digvideo.wire.video_id import id_of_file
from digvideo_server.core.run_folder import TRITON_SOCKETS
from digvideo_server.deploy.local import local_profile
from digvideo_server.deploy.settings_file import SettingsFile
from digvideo_server.library.videos import Store
from digvideo_server.models.served import Models
from digvideo_server.triton.config import CONFIG_FILE, Config
from serving import strings


@pytest.fixture(scope="session")
def server_python():
    return Python(Path(sys.executable), dict(os.environ))


@pytest.fixture(scope="session")
def photos():
    return digvideo_server.diagnostics.photos


@pytest.fixture(scope="session")
def local():
    """The local profile, with its default settings."""
    return local_profile(SettingsFile.read(None, "local"))


@pytest.fixture(scope="session")
def run_folder(server):
    triton = next(child for child in psutil.Process(server.pid).children() if child.name() == "tritonserver")
    return Path(triton.cwd())


@pytest.fixture(scope="session")
def config(run_folder):
    return Config.model_validate_json((run_folder / "models" / CONFIG_FILE).read_bytes())


@pytest.fixture
def infer(run_folder, responses, monkeypatch):
    """What BLS and Triton's HTTP socket are to the server's code."""

    async def infer(model, inputs, decoupled=False):
        return responses(model, inputs)[0]

    monkeypatch.setitem(TRITON_SOCKETS, "http", run_folder / TRITON_SOCKETS["http"])
    return infer


@pytest.fixture
def models_with(config, infer):
    """The server's models, through another `infer` or with other fields in their profile."""
    return lambda infer=infer, **fields: Models(infer, config.profile.model_copy(update=fields), cache_dir())


@pytest.fixture(scope="session")
def act(responses):
    def call(action, **arguments):
        inputs = {"action": strings(action), "arguments": strings(json.dumps(arguments))}
        return responses("videos", inputs)[0]["output"].item()

    return call


@pytest.fixture(scope="session")
def stored(server, act):
    """Gives the server a file, and opens it in the store."""

    def offer(path):
        copy = shutil.copy(path, server.media_dir / (video_id := id_of_file(path)))
        act("offer", video_id=video_id, name=path.name, path=str(copy))
        return Store(server.data_dir).open(video_id)

    return offer


@pytest.fixture(scope="session")
def demo(act, stored, demo_file):
    return IndexedVideo.model_validate_json(act("index", video_id=stored(demo_file).video.video_id))


@pytest.fixture(scope="session")
def demo_frames(act, demo):
    return lambda *times_s: (
        Frames.model_validate_json(act("frames", video_id=demo.video_id, times_s=times_s)).frames
    )


@pytest.fixture(scope="session")
def chat_url(config, tmp_path_factory, free_port):
    """Of Ollama or, if that is asked for, of llama.cpp's server, whose build is too slow for CI."""
    if config.profile.weights["lmm"].kind != "lmm":
        pytest.skip("the weights are those of the local engine")
    serve = getattr(chat_servers, os.environ.get("DIGVIDEO_TEST_CHAT_SERVER", "ollama"))
    with serve(config.export_dir("lmm"), folder := tmp_path_factory.mktemp("chat"), free_port()) as url:
        yield url
    shutil.rmtree(folder)
