"""Parses a model server's error responses, whatever their shape, and converts them to Reckon's errors."""

import re
from typing import Any

from pydantic_core import from_json

from reckon.errors import InvalidRequestError, NotFoundError, OverloadedError, UnavailableError, UnsupportedError
from reckon_methods.generation import ContextFullError

_MAX_PARSED_CHARACTERS = 2_000
_MAX_SHOWN_CHARACTERS = 300
_CONTEXT_FULL = re.compile(
    r"context[ _](length|size|window)|max_model_len|maximum model length|too many tokens|(prompt|input) is too long"
    r"|`inputs` (tokens \+|must have less than)|input (length|token count).{0,40}exceeds",
    re.IGNORECASE,
)
_CREDENTIALS = re.compile(r"\bkey\b|api_?key|auth|credential|\btoken\b|forbidden\W*$|^\W*$", re.IGNORECASE)
# pydantic quotes the rejected input, which can be the whole request.
_QUOTED_INPUT = re.compile(r"'input': .*?(?=\{'type': |\Z)", re.DOTALL)
_STATUS_FIELDS = ("http_status_code", "code", "status", "status_code")
_STATUS_BY_TYPE = {
    "invalid_request_error": 400,
    "validation": 422,
    "template_error": 422,
    "overloaded": 429,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}
# TGI reports every in-stream error as 422, and llama.cpp reports a template's exception as 500.
_STATUS_BY_MESSAGE = {"Model is overloaded": 429, "Request failed during generation": 500, "Jinja Exception": 400}
# A gateway's status for these is less exact than its provider's.
_PROVIDER_STATUSES = (400, 413, 422, 429)


class ServerResponseError(Exception):
    """An error that a model server reported, in its own words. It is the `__cause__` of the converted error."""

    def __init__(self, status: int, message: str, code: str = "", parameter: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.code = code
        self.parameter = parameter
        self.retry_after = 0.0

    @property
    def is_retryable(self) -> bool:
        return self.code != "insufficient_quota" and (self.status in (408, 424, 429) or self.status >= 500)

    @property
    def is_context_full(self) -> bool:
        """False for a 5xx about the context, since concurrent requests that share it can fill it."""
        return not self.is_retryable and bool(_CONTEXT_FULL.search(f"{self.code} {self.message}"))

    def convert(self, url: str, key_setting: str) -> Exception:
        """Return the Reckon error for this response from the server at `url`."""
        if self.status == 401 or (self.status == 403 and _CREDENTIALS.search(self.message)):  # may quote the key
            return UnsupportedError(f"the model server at {url} refused the API key; set {key_setting}")
        message = f"the model server at {url} answered {self.status}: {self.message[:_MAX_SHOWN_CHARACTERS]}"
        if self.is_retryable:
            return OverloadedError(message) if self.status == 429 else UnavailableError(message)
        if self.status in (402, 403, 407, 429):
            return UnsupportedError(message)
        if self.is_context_full:
            return ContextFullError(message)
        return NotFoundError(message) if self.status == 404 else InvalidRequestError(message)


def get_server_error(error: BaseException) -> ServerResponseError | None:
    """Return the server's response from which `error` was converted, if there is one."""
    return error.__cause__ if isinstance(error.__cause__, ServerResponseError) else None


def parse_server_error(body: str, http_status: int | None = None) -> ServerResponseError:
    """Parse an error response. An error inside a stream has no `http_status`, and takes the one in `body`."""
    fields = _parse_fields(body)
    message = _extract_message(fields) or body
    status = http_status or _extract_status(fields) or 500
    metadata = fields.get("metadata")
    if isinstance(metadata, dict) and (raw := metadata.get("raw")):  # OpenRouter nests its provider's error
        fields = _parse_fields(raw)
        message = f"{message}: {_extract_message(fields) or raw}"
        if (provider_status := _extract_status(fields)) in _PROVIDER_STATUSES:
            status = provider_status or status
    message = " ".join(_QUOTED_INPUT.sub("", message)[:_MAX_PARSED_CHARACTERS].split())
    if status in (422, 500):
        status = next((actual for text, actual in _STATUS_BY_MESSAGE.items() if text in message), status)
    return ServerResponseError(status, message, str(fields.get("code") or ""), str(fields.get("param") or ""))


def _parse_fields(body: Any) -> dict[str, Any]:
    """Return the fields of the error object in `body`, merged with those around it."""
    try:
        document = from_json(body) if isinstance(body, str) else body
    except ValueError:
        return {}
    if isinstance(document, list) and document:
        document = document[0]
    if not isinstance(document, dict):
        return {}
    return document | document["error"] if isinstance(document.get("error"), dict) else document


def _extract_message(value: Any) -> str:
    if isinstance(value, list):  # pydantic's validation errors
        return "; ".join(map(_extract_message, value))
    if not isinstance(value, dict):
        return str(value or "")
    if "msg" in value:
        location = value.get("loc")
        return f"{'.'.join(map(str, location))}: {value['msg']}" if isinstance(location, list) else str(value["msg"])
    return _extract_message(value.get("message") or value.get("detail") or value.get("error"))


def _extract_status(fields: dict[str, Any]) -> int | None:
    for name in _STATUS_FIELDS:
        if re.fullmatch("[45][0-9]{2}", str(fields.get(name))):
            return int(fields[name])
    types = (str(fields.get(name)) for name in ("code", "error_type", "type"))
    return next((_STATUS_BY_TYPE[name] for name in types if name in _STATUS_BY_TYPE), None)
