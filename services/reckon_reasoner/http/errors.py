"""Reckon's errors in OpenAI's format."""

from typing import Any

from reckon import errors


class FieldError(errors.InvalidRequestError):
    """Names the field at fault, which clients read to drop it and try again."""

    def __init__(self, field: str, message: str, reason: str = "invalid_value") -> None:
        super().__init__(message)
        self.field = field
        self.reason = reason


class TooLargeError(errors.InvalidRequestError):
    pass


class NoRouteError(errors.NotFoundError):
    pass


_INVALID = "invalid_request_error"
# Clients send a request again after 429 and 5xx, so what would fail again gets neither.
_KINDS: dict[type[errors.ReckonError], tuple[int, str, str | None]] = {
    errors.InvalidRequestError: (400, _INVALID, None),
    errors.ContextLengthError: (400, _INVALID, "context_length_exceeded"),
    errors.UnsupportedError: (400, _INVALID, "unsupported_here"),
    errors.UnauthenticatedError: (401, _INVALID, "invalid_api_key"),
    errors.PermissionDeniedError: (403, _INVALID, "permission_denied"),
    errors.NotFoundError: (404, _INVALID, "model_not_found"),
    NoRouteError: (404, _INVALID, "unknown_url"),
    TooLargeError: (413, _INVALID, "request_too_large"),
    errors.OverloadedError: (429, "rate_limit_error", "rate_limit_exceeded"),
    errors.ReckonError: (500, "server_error", None),
    errors.UnavailableError: (503, "server_error", "unavailable"),
    errors.DeadlineExceededError: (504, "server_error", "timeout"),
}


def status_and_body(error: errors.ReckonError) -> tuple[int, dict[str, Any]]:
    status, kind, code = next(_KINDS[each] for each in type(error).__mro__ if each in _KINDS)
    field, code = (error.field or None, error.reason) if isinstance(error, FieldError) else (None, code)
    # LiteLLM knows this error by these words, and not by its code.
    lead = "This model's maximum context length is exceeded: " * isinstance(error, errors.ContextLengthError)
    return status, {"error": {"message": lead + str(error), "type": kind, "param": field, "code": code}}
