"""Where such a model is."""

import os
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from digvideo.wire.requests import Request

KEY_VARIABLE = "DIGVIDEO_LMM_API_KEY"


class Endpoint(Request):
    """It names the key's variable and never holds the key, because it is written to a file."""

    url: str
    model: str = Field(min_length=1)
    key_variable: str = KEY_VARIABLE

    @model_validator(mode="after")
    def _is_a_plain_address(self) -> Self:
        url = urlsplit(self.url)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError("url must be like http://localhost:11434/v1")
        if "@" in url.netloc or url.query or url.fragment:
            raise ValueError(f"url must have no password and no query; put the key in {KEY_VARIABLE}")
        if not (self.key.isascii() and self.key.isprintable()):
            raise ValueError(f"{self.key_variable} has a character that no key has")
        return self

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    def __str__(self) -> str:
        return f"{self.model} at {self.host}"
