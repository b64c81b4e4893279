"""What the launcher tells every Triton model."""

from pathlib import Path

from digvideo_server.core.frozen import Frozen
from digvideo_server.core.paths import NativePath
from digvideo_server.models.profile import Profile

CONFIG_FILE = "digvideo.json"  # at the top of an assembled model repository
BLS_THREADS = 128  # calls in flight from one Triton model to the others


class Config(Frozen):
    profile: Profile
    data_dir: Path
    cache_dir: Path
    media: tuple[NativePath, ...] = ()
    quota_bytes: int | None = None
    store_only: bool = False
    lazy: bool = False  # whether the local LMM loads at its first call, which a private server may never make

    def export_dir(self, model: str) -> Path:
        return self.profile.weights[model].export_dir(self.cache_dir)
