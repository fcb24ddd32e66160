"""Learns from a chat server's rejections which request parameters a model supports."""

import logging
import re
from dataclasses import dataclass, field
from typing import Any

from reckon_runtime.server_errors import ServerResponseError

logger = logging.getLogger(__name__)

_SKIP_THINKING_PARAMETERS = ("chat_template_kwargs", "reasoning_effort")
# Reckon adds these itself, so a rejection of one is never the caller's error.
_INTERNAL_PARAMETERS = (*_SKIP_THINKING_PARAMETERS, "stream_options", "top_logprobs", "logprobs")
# Every strategy still works without these. The tool loop discards the text after a stop string.
_CALLER_PARAMETERS = ("seed", "stop", "temperature", "top_p")
_LIMIT_PARAMETERS = ("max_tokens", "max_completion_tokens")
# The lowest value of reasoning_effort, and the highest of top_logprobs, that every server with the parameter accepts.
_FALLBACK_VALUES = {"reasoning_effort": "low", "top_logprobs": 5}

_UNSUPPORTED = re.compile(
    r"unsupported|(not|n't) (\w+ )?(support|accept|enabled|allowed|permitted|available)|unknown|unrecogni[sz]ed"
    r"|unexpected|extra (input|field)|deprecated|only [\d.]+ is allowed|not set"
)
_OUT_OF_RANGE = re.compile(
    r"between|range|must be|should be|at (most|least)|(less|greater|more) than|[<>]=|m(ax|in)imum|too (many|l|high)"
)
_ONLY_DEFAULT = re.compile(r"only (the default|[\d.]+ is allowed)")
_NAMES_LIMIT = re.compile(r"max_(new_|completion_|output_)?tokens")
_LIMIT_REACHED = re.compile(r"could not finish|limit was reached|(higher|larger|increase|increasing) .?max_")
_SYSTEM_ROLE = re.compile(r"\bsystem\b|developer instruction")
_ROLE_ORDER = re.compile(r"roles must alternate|must start with a user|only user and assistant")


def is_limit_reached(error: ServerResponseError) -> bool:
    """Return whether `error` says that hidden reasoning used up max_tokens, which OpenAI reports as a 400."""
    message = error.message.lower()
    return error.status == 400 and bool(_NAMES_LIMIT.search(message) and _LIMIT_REACHED.search(message))


@dataclass
class ServerCapabilities:
    """What one model's server is known to reject. A request extends its own copy, and merges it only on success."""

    unsupported_parameters: set[str] = field(default_factory=set)
    # By parameter, one value that was rejected, and its replacement. None omits the parameter.
    replaced_values: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    needs_max_completion_tokens: bool = False
    supports_system_role: bool = True
    # None until a call has asked for several samples.
    supports_n: bool | None = None

    def merge(self, learned: "ServerCapabilities") -> None:
        """Add what another instance has learned from rejections."""
        self.unsupported_parameters |= learned.unsupported_parameters
        self.replaced_values |= learned.replaced_values
        self.needs_max_completion_tokens |= learned.needs_max_completion_tokens
        self.supports_system_role &= learned.supports_system_role


class RequestAdapter:
    """Adapts one request's body to the server, again after each rejection."""

    def __init__(self, capabilities: ServerCapabilities, body: dict[str, Any]) -> None:
        self._shared = capabilities
        self._learned = ServerCapabilities()
        self._learned.merge(capabilities)
        self._body = dict(body)

    @property
    def supports_system_role(self) -> bool:
        return self._learned.supports_system_role

    def build_body(self) -> dict[str, Any]:
        """Return the body without what the server has rejected."""
        body = {name: value for name, value in self._body.items() if name not in self._learned.unsupported_parameters}
        for name, (rejected_value, replacement) in self._learned.replaced_values.items():
            if name in body and body[name] == rejected_value:
                body[name] = replacement
        if self._learned.needs_max_completion_tokens:
            body["max_completion_tokens"] = body.pop("max_tokens", None)
        if not body.get("logprobs"):
            body.pop("top_logprobs", None)
        return {name: value for name, value in body.items() if value is not None}

    def commit(self) -> None:
        """Remember the adaptations for later requests, now that the server has accepted them."""
        dropped = self._learned.unsupported_parameters - self._shared.unsupported_parameters
        for name in sorted(dropped.difference(_SKIP_THINKING_PARAMETERS)):
            logger.warning("the model server does not support %s, so requests omit it", name)
        self._shared.merge(self._learned)

    def adapt_to_rejection(self, error: ServerResponseError, *, has_system_turn: bool) -> bool:
        """Adapt the request to `error`, and return whether to send it again. Otherwise the caller gets the error."""
        if error.status not in (400, 403, 413, 422, 501):
            return False
        body = self.build_body()
        message = error.message.lower().replace("top_n_tokens", "top_logprobs")  # TGI's name for it
        if error.is_context_full or _NAMES_LIMIT.search(message):
            return self._adapt_limit(body, error)
        if has_system_turn and (
            _ROLE_ORDER.search(message) or (_SYSTEM_ROLE.search(message) and _UNSUPPORTED.search(message))
        ):
            self._learned.supports_system_role = False
            return True
        candidates = [name for name in (*_INTERNAL_PARAMETERS, *_CALLER_PARAMETERS) if name in body]
        names = [name for name in candidates if name == error.parameter] or [
            name for name in candidates if re.search(rf"\b{name.replace('_', '[_. ]?')}\b", message)
        ]
        if names:
            for name in names:
                self._adapt_parameter(name, body[name], message)
        elif error.status != 403:  # some servers reject an unknown parameter without naming it
            self._body.update(dict.fromkeys(_SKIP_THINKING_PARAMETERS))
        return self.build_body() != body

    def _adapt_limit(self, body: dict[str, Any], error: ServerResponseError) -> bool:
        message = error.message.lower()
        if "max_tokens" in body and "max_completion_tokens" in message and "instead" in message:
            self._learned.needs_max_completion_tokens = True
            return True
        limit = max(body.get(name, 0) for name in _LIMIT_PARAMETERS)
        names_lower_limit = any(1 < int(number) < limit for number in re.findall(r"\b\d{1,10}\b", message))
        is_too_large = "too large" in message or (names_lower_limit and _OUT_OF_RANGE.search(message))
        if not limit or not (error.is_context_full or is_too_large or (names_lower_limit and "exceed" in message)):
            return False
        # The server's own limit is lower than the request's, which therefore still holds.
        self._body["max_tokens"] = None
        return True

    def _adapt_parameter(self, name: str, value: Any, message: str) -> None:
        is_unsupported = bool(_UNSUPPORTED.search(message) and not _OUT_OF_RANGE.search(message))
        is_about_value = bool(re.search(r"value|'none'|\"none\"", message) or _OUT_OF_RANGE.search(message))
        if name in _FALLBACK_VALUES and is_about_value and name not in self._learned.replaced_values:
            replacement = _FALLBACK_VALUES[name]
            can_replace = value > replacement if name == "top_logprobs" else value != replacement
            self._learned.replaced_values[name] = value, replacement if can_replace else None
        elif is_unsupported and is_about_value and name in _CALLER_PARAMETERS and not _ONLY_DEFAULT.search(message):
            self._learned.replaced_values[name] = value, None
        elif is_unsupported:
            self._learned.unsupported_parameters.add(name)
        elif name in _INTERNAL_PARAMETERS:
            self._body[name] = None
