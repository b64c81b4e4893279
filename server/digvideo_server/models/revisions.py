"""Exactly which files a model's name stands for. Exports and indexes are kept under that revision."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from digvideo.wire.errors import ServerUnavailable
from digvideo.wire.paths import cache_dir
from digvideo.wire.video_id import sha256_of
from digvideo_server.core.files import stamp_of, write_whole

# The hub commit of every model that is a default, or that a settings file of ours names.
PINS = {
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ibm-granite/granite-3.3-2b-instruct": "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "HuggingFaceTB/SmolVLM2-256M-Video-Instruct": "9cda5c165b28c68a52e9bb542d2b89f0f6963709",
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct": "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "Qwen/Qwen2.5-VL-7B-Instruct": "cc594898137f460bfe9f0759e9844b3ce807cfb5",
    "Qwen/Qwen2.5-VL-32B-Instruct": "7cfb30d71a1f4f49a57592323337a4a4727301da",
    "Qwen/Qwen3-Next-80B-A3B-Instruct": "9c7f2fbe84465e40164a94cc16cd30b6999b0cc7",
    "Qwen/Qwen3-VL-8B-Instruct": "0c351dd01ed87e9c1b53cbc748cba10e6187ff3b",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
_SETTINGS, _WEIGHTS = {".json", ".jinja", ".model", ".txt"}, {".safetensors", ".bin"}


def revision_of(repo: str, with_weights: bool = True) -> str:
    """A hub commit, or a digest of a folder's files. A hub model with no pin stays at the first one seen."""
    if Path(repo).is_absolute():
        return _of_folder(Path(repo), _SETTINGS | _WEIGHTS if with_weights else _SETTINGS)
    return PINS.get(repo) or _remembered(repo.replace("/", "--"), lambda: _hub_commit(repo))


def _hub_commit(repo: str) -> str:
    from huggingface_hub import model_info
    from huggingface_hub.constants import HF_HUB_CACHE

    if (downloaded := Path(HF_HUB_CACHE, f"models--{repo.replace('/', '--')}", "refs", "main")).exists():
        return downloaded.read_text().strip()
    try:
        return str(model_info(repo).sha)
    except Exception as error:  # the hub's client raises the errors of its HTTP library too
        reason = " ".join(str(error).splitlines())
        raise ServerUnavailable(
            f"{repo} is no folder, and looking it up on Hugging Face failed: {reason}"
        ) from error


def _of_folder(folder: Path, suffixes: set[str]) -> str:
    """The files are read only when one of them has been touched."""
    files = sorted(file for file in folder.glob("[!.]*") if file.suffix in suffixes and file.is_file())
    state = _digest([(str(file), stamp_of(file)) for file in files])
    return _remembered(f"folder-{state}", lambda: _digest([(file.name, sha256_of(file)) for file in files]))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:40]


def _remembered(name: str, find: Callable[[], str]) -> str:
    if not (note := cache_dir() / "revisions" / name).exists():
        note.parent.mkdir(parents=True, exist_ok=True)
        write_whole(note, find().encode())
    return note.read_text().strip()
