"""Every failure that the SDK raises, and how one crosses the wire."""

import re
from typing import ClassVar


class DigvideoError(Exception):
    """The base of all errors here. Its message is one line, fit to show a user."""

    status: ClassVar[str] = "INTERNAL"  # the name of a Triton error code

    def to_wire(self) -> str:
        # Triton drops status codes in BLS calls and over HTTP, so the type travels in the message.
        return f"{type(self).__name__}: {self}"


class InvalidRequest(DigvideoError):
    """A question, option or setting is not valid."""

    status = "INVALID_ARG"


class VideoNotFound(DigvideoError):
    """There is no such file, or the server has no such video."""

    status = "NOT_FOUND"


class UnreadableVideo(DigvideoError):
    """The file is not a video, cannot be decoded, or is past a limit."""

    status = "INVALID_ARG"


class ServerUnavailable(DigvideoError):
    """No server answers, or none can start here."""

    status = "UNAVAILABLE"


class AccessDenied(DigvideoError):
    """The server needs a key, and got none or a wrong one."""


class ServerError(DigvideoError):
    """The server or one of its models failed."""


def from_wire(message: str) -> DigvideoError:
    """The error that `to_wire` wrote, whatever Triton put before it."""
    line = " ".join(message.splitlines())
    kinds = {kind.__name__: kind for kind in DigvideoError.__subclasses__()}
    if match := re.search(rf"\b({'|'.join(kinds)}): (.*)", line):
        return kinds[match[1]](match[2])
    return ServerError(line)
