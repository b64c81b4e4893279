import pytest

from digvideo import InvalidRequest
from digvideo_server.deploy.a100 import make_plan
from digvideo_server.deploy.local import local_profile
from digvideo_server.deploy.settings_file import SettingsFile

SMALLER = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


@pytest.fixture
def read(tmp_path):
    def profile(text):
        (path := tmp_path / "settings.toml").write_text(text)
        return local_profile(SettingsFile.read(path, "local"))

    return profile


def test_the_local_profile_takes_other_models_at_its_own_precision(read, local):
    profile = read(f'scene_model = "facebook/dinov2-base"\n[reward]\nmodel = "{SMALLER}"')
    changed = {name: w for name, w in profile.weights.items() if w != local.weights.get(name)}
    assert {name: (w.repo, w.kind, w.precision) for name, w in changed.items()} == {
        "dinov2": ("facebook/dinov2-base", "dinov2", "int8"),
        "reward": (SMALLER, "lmm", "fp32"),
    }
    assert (profile.reward, profile.answer) == ("reward", "lmm")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('scene_model = ""', "scene_model: .* at least 1 character"),
        ("frames = 8", "frames: the local profile takes only"),
        ('lmm_runtime = "vllm"', "lmm_runtime: the local profile takes only"),
        ("[lmm]\ngpus = [0]", "lmm.gpus: the local engine takes only model"),
        (f'lmm = "{SMALLER}"', "lmm: Input should be a valid dictionary"),
    ],
)
def test_it_refuses_what_it_would_not_use(read, text, message):
    with pytest.raises(InvalidRequest, match=f"settings.toml: {message}"):
        read(text)


REMOTE = 'url = "https://one.example/v1"\nmodel = "big"\n'


def test_a_role_that_runs_elsewhere_has_no_weights_here(read, local):
    rewarded, answered = read(f"[reward]\n{REMOTE}"), read(f"[lmm]\n{REMOTE}[reward]")
    assert (rewarded.weights, rewarded.reward, list(rewarded.endpoints)) == (
        local.weights,
        "reward",
        ["reward"],
    )
    assert answered.weights.keys() ^ local.weights.keys() == {"lmm", "reader", "reward"}
    assert local.endpoints == {}


def test_the_environment_names_one_model_for_all_roles_in_either_profile(read, monkeypatch):
    monkeypatch.setenv("DIGVIDEO_LMM_URL", "http://localhost:11434/v1")
    with pytest.raises(InvalidRequest, match="DIGVIDEO_LMM_MODEL: model: Field required"):
        read("")
    monkeypatch.setenv("DIGVIDEO_LMM_MODEL", "small")
    plan = make_plan(
        SettingsFile(encoder_runtime="cpu", lmm=dict(SettingsFile.read(None, "a100").lmm)), {}, []
    )
    for profile in read(f"[reward]\n{REMOTE}"), plan.profile:
        assert (profile.chat_models(), profile.endpoints["lmm"].model, profile.shortlist <= 8) == (
            ["lmm"],
            "small",
            True,
        )
    assert plan.engines == {}


@pytest.mark.parametrize(
    "url", ["https://me:secret@one.example/v1", "https://one.example/v1?key=secret", "secret:11434"]
)
def test_an_address_that_may_hold_a_secret_is_refused_unquoted(read, url):
    with pytest.raises(InvalidRequest, match="lmm: url must") as raised:
        read(f'[lmm]\nurl = "{url}"\nmodel = "big"')
    assert "secret" not in str(raised.value).partition("settings.toml")[2]


def test_a_key_goes_to_one_host(read, monkeypatch):
    monkeypatch.setenv("DIGVIDEO_LMM_API_KEY", "secret")
    two = f"[lmm]\n{REMOTE}[reward]\n{REMOTE.replace('one', 'two')}"
    with pytest.raises(InvalidRequest, match=r"would go to two hosts; set reward\.key_variable"):
        read(two)
    assert [one.key for one in read(two + 'key_variable = ""').endpoints.values()] == ["secret", ""]
