"""An index's key follows all that can change the index."""

import os
import re
import shutil
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest

from digvideo.wire.errors import ServerUnavailable
from digvideo_server.deploy.a100 import weights_for
from digvideo_server.deploy.local import local_profile
from digvideo_server.deploy.settings_file import SettingsFile
from digvideo_server.indexing import even_parts, index, job, preview_jobs, sample_previews, scenes
from digvideo_server.indexing.track import origin_of
from digvideo_server.media import picture, timeline
from digvideo_server.models import revisions
from digvideo_server.pipeline.methods import recipe_for

MAKERS = even_parts, index, job, sample_previews, preview_jobs, scenes


@pytest.fixture(autouse=True)
def _empty_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("DIGVIDEO_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))


def key(method="dig", **settings):
    profile = local_profile(SettingsFile(**settings))
    return origin_of(recipe_for({"method": method}, profile).retrievers["scenes"].track).key()


def numbers_in(module):
    return [name for name, value in vars(module).items() if name.isupper() and isinstance(value, int | float)]


def test_every_constant_of_the_method_that_indexing_uses_is_in_the_key(monkeypatch):
    used = [value for user in MAKERS for value in vars(user).values()]
    modules = {m for m in used if isinstance(m, ModuleType) and ".method." in m.__name__}
    constants = [(module, name) for module in [*modules, picture] for name in numbers_in(module)]
    keys = {key()}
    for module, name in constants:
        monkeypatch.setattr(module, name, getattr(module, name) + 1)
        keys.add(key())
    assert len(keys) == 1 + len(constants) > 10


def test_indexing_itself_has_no_constants_but_those_of_its_pace():
    names = {name for module in MAKERS for name in numbers_in(module)}
    assert {name for name in names if not re.search("CHUNK|AT_ONCE|WORKERS|INDEXERS|LIMIT_S", name)} == {
        "ENCODER_SIDE"
    }


def test_stored_indexes_keep_their_keys():
    """If this fails, every stored video is indexed again. Is that meant?"""
    keys = ["fd0ed4052c62", "86d4d1f552e7", "4d0dfacf5cc7", "4e9f8166a5d9"]
    assert [key(method) for method in ("dig", "paper", "aks", "qframe")] == keys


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


def test_every_default_model_is_pinned(local):
    files = (Path(__file__).parents[3] / "docker/settings").glob("*.toml")
    deployments = [SettingsFile(), *(SettingsFile.read(file, "a100") for file in files)]
    models = [*local.weights.values(), *(w for d in deployments for w in weights_for(d).values())]
    assert {weights.repo for weights in models} <= revisions.PINS.keys()
    assert all(re.fullmatch("[0-9a-f]{40}", weights.revision) for weights in models)
