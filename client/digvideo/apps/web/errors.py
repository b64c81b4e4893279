"""Every failure in OpenAI's shape, with its status code."""

import logging
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from pydantic.alias_generators import to_snake
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from digvideo.wire import errors

_STATUS = {
    errors.InvalidRequest: 400,
    errors.UnreadableVideo: 400,
    errors.VideoNotFound: 404,
    errors.ServerBusy: 429,
    errors.AccessDenied: 502,  # of our own key, by the server behind us
    errors.ServerUnavailable: 503,
    errors.DeadlineExceeded: 504,
    errors.StoreFull: 507,
}
_TYPE = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Fault(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None


class Failure(BaseModel):
    error: Fault


class Refusal(HTTPException):
    """FastAPI lets only its own kind of exception through while it reads a body."""

    def __init__(self, status: int, code: str | None, message: str, param: str | None = None) -> None:
        kind = _TYPE.get(status, "invalid_request_error" if status < 500 else "server_error")
        self.failure = Failure(error=Fault(message=message, type=kind, param=param, code=code))
        # OpenAI's clients would otherwise send again whatever gets a 5xx.
        headers = {"retry-after": "1"} if status in (429, 503) else {"x-should-retry": "false"}
        super().__init__(status, message, headers | ({"www-authenticate": "Bearer"} if status == 401 else {}))

    def response(self) -> JSONResponse:
        return JSONResponse(self.failure.model_dump(), self.status_code, self.headers)


def invalid(param: str | None, why: str, code: str = "invalid_request") -> Refusal:
    return Refusal(400, code, f"{param}: {why}" if param else why, param)


def unsupported(param: str, why: str = "is not supported") -> Refusal:
    return invalid(param, why, "unsupported_parameter")


def refusal_for(fault: Any) -> Refusal:
    """One that pydantic found. It quotes no value, since an address can hold a secret."""
    param = ".".join(map(str, fault["loc"])) or None
    if param and fault["type"] == "extra_forbidden":
        return unsupported(param)
    return invalid(param, fault["msg"].removeprefix("Value error, "))


def refusal_of(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case errors.DigvideoError():
            status = next((_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS), 500)
            refusal = Refusal(status, to_snake(type(error).__name__), str(error))
            return _with(refusal, {"x-request-id": error.request_id} if error.request_id else {})
        case RequestValidationError():  # whose places begin with "body" or "query"
            fault = error.errors()[0]
            if fault["type"] == "json_invalid" or isinstance(error.body, bytes):
                return invalid(None, "the body must be valid JSON, sent as application/json")
            return refusal_for(fault | {"loc": fault["loc"][1:]})
        case HTTPException():
            return _with(Refusal(error.status_code, None, error.detail), dict(error.headers or {}))
    logging.getLogger(__name__).error("An HTTP request failed", exc_info=error)
    return Refusal(500, "server_error", "the request failed; the server's log says why")


def _with(refusal: Refusal, headers: dict[str, str]) -> Refusal:
    refusal.headers = {**(refusal.headers or {}), **headers}
    return refusal
