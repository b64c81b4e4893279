"""What a client asks of the launcher that it starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from digvideo.wire.names import ProfileName
from digvideo.wire.ports import Listening


class Launch(Listening):
    """What the launcher is asked to start. A port of 0 is any free one, and None is none."""

    profile: ProfileName = "local"
    settings: Path | None = None
    max_requests: int | None = Field(None, ge=1, le=4096)  # None leaves it to the profile
    quota_gb: float | None = Field(None, gt=0)
    grpc_port: int | None = None  # with none, gRPC is on a Unix socket that only its owner can reach
    http_port: int | None = None
    metrics_port: int | None = None
    data_dir: Path | None = None
    media: Sequence[Path] = ()  # files and folders that the server reads where they lie
    store_only: bool = False  # no neural model: enough to upload, list and remove
    private: bool = True  # logs to a file, and stops at once rather than finishing its requests
    log: Path | None = None

    @model_validator(mode="after")
    def _has_a_port(self) -> Self:
        if self.grpc_port is None and (self.tls_cert or not self.host.is_loopback):
            raise ValueError("TLS and a host need a grpc_port")
        return self
