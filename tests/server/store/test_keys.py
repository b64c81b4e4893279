"""An index's key follows all that can change the index."""

import os
import re
import shutil
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest

from digvideo.errors import ServerUnavailable
from digvideo.wire import Settings
from digvideo_server import indexing, previews, revisions
from digvideo_server.a100.plan import weights_for
from digvideo_server.a100.settings import Deployment
from digvideo_server.config import LOCAL
from digvideo_server.recipes import recipe_for
from digvideo_server.settings import LocalSettings
from digvideo_server.store.keys import origin_of
from digvideo_server.video import picture, timeline


@pytest.fixture(autouse=True)
def _empty_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("DIGVIDEO_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))


def key(method="dig", **settings):
    return origin_of(recipe_for(Settings(method=method), LocalSettings(**settings).profile()).index).key()


def numbers_in(module):
    return [name for name, value in vars(module).items() if name.isupper() and isinstance(value, int | float)]


def test_every_constant_of_the_method_that_indexing_uses_is_in_the_key(monkeypatch):
    used = [value for user in (indexing, previews) for value in vars(user).values()]
    modules = [m for m in used if isinstance(m, ModuleType) and ".method." in m.__name__]
    constants = [(module, name) for module in [*modules, picture] for name in numbers_in(module)]
    keys = {key()}
    for module, name in constants:
        monkeypatch.setattr(module, name, getattr(module, name) + 1)
        keys.add(key())
    assert len(keys) == 1 + len(constants) > 10


def test_indexing_itself_has_no_constants_but_those_of_its_pace():
    assert [name for name in numbers_in(indexing) if "CHUNK" not in name and name != "WORKERS"] == []
    assert numbers_in(previews) == ["ENCODER_SIDE"]


@pytest.mark.parametrize("method", ["dig", "paper", "aks"])
def test_another_reader_gives_another_key(monkeypatch, method):
    before = key(method)
    monkeypatch.setattr(timeline, "READER_VERSION", timeline.READER_VERSION + 1)
    assert key(method) != before


@pytest.mark.parametrize("setting", ["scene_model", "image_text_model"])
def test_a_folder_counts_by_its_weights_which_are_read_once(tmp_path, monkeypatch, setting):
    (folder := tmp_path / "model").mkdir()
    (weights := folder / "model.safetensors").write_bytes(b"one")
    first, status = key(**{setting: str(folder)}), weights.stat()
    with monkeypatch.context() as patch:
        patch.delattr(revisions, "sha256_of")
        assert key(**{setting: str(folder)}) == first
    assert key(**{setting: str(shutil.copytree(folder, tmp_path / "copy"))}) == first
    weights.write_bytes(b"two")
    os.utime(weights, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert key(**{setting: str(folder)}) != first


def test_a_hub_model_with_no_pin_stays_at_its_first_commit_and_then_needs_no_network(tmp_path, monkeypatch):
    def hub_at(commit):
        def model_info(_):
            if not commit:
                raise ConnectionError("no network")
            return SimpleNamespace(sha=commit)

        monkeypatch.setattr("huggingface_hub.model_info", model_info)
        return key(scene_model="someone/dinov2")

    with pytest.raises(ServerUnavailable, match=r"someone/dinov2 .* no network"):
        hub_at(None)
    first = hub_at("1" * 40)
    assert hub_at("2" * 40) == hub_at(None) == first
    monkeypatch.setenv("DIGVIDEO_CACHE_DIR", str(tmp_path / "another machine"))
    assert hub_at("2" * 40) != first


def test_every_default_model_is_pinned():
    files = (Path(__file__).parents[3] / "docker/settings").glob("*.toml")
    deployments = [Deployment(), *(Deployment.read(file) for file in files)]
    models = [*LOCAL.weights.values(), *(w for d in deployments for w in weights_for(d).values())]
    assert {weights.repo for weights in models} <= revisions.PINS.keys()
    assert all(re.fullmatch("[0-9a-f]{40}", weights.revision) for weights in models)
