"""The settings file. docs/operating.md describes it, and docs/deployment.md what the a100 profile adds."""

import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator

from digvideo.errors import InvalidRequest
from digvideo.wire import Request
from digvideo_server.config import LOCAL, Profile, Weights

# A hub name or a folder. A folder is made absolute, because Triton runs in another.
Model = Annotated[
    str, AfterValidator(lambda model: str(Path(model).resolve()) if Path(model).is_dir() else model)
]


class SettingsFile(Request):
    scene_model: Model | None = None
    image_text_model: Model | None = None

    @classmethod
    def read(cls, path: Path | None) -> Self:
        try:
            return cls.checked(tomllib.loads(path.read_text("utf-8-sig")) if path else {})
        except (InvalidRequest, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InvalidRequest(f"{path}: {error}") from error

    def with_encoders(self, defaults: dict[str, Weights]) -> dict[str, Weights]:
        """Each at the precision of the one that it replaces."""
        named = {"dinov2": self.scene_model} | dict.fromkeys(
            ["siglip_image", "siglip_text"], self.image_text_model
        )
        return defaults | {
            name: Weights(kind=defaults[name].kind, repo=repo, precision=defaults[name].precision)
            for name, repo in named.items()
            if repo and repo != defaults[name].repo
        }


class LocalLmm(Request):
    model: Model


class LocalSettings(SettingsFile):
    lmm: LocalLmm | None = None
    reward: LocalLmm | None = None

    def profile(self) -> Profile:
        sections = {"lmm": self.lmm, "reward": self.reward}
        lmms = {
            name: Weights(kind="lmm", repo=section.model) for name, section in sections.items() if section
        }
        weights = self.with_encoders(LOCAL.weights) | lmms
        return LOCAL.model_copy(update={"weights": weights, "reward": "reward" if self.reward else "lmm"})
