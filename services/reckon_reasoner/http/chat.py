"""Reads a request for a chat completion. Each field is honoured or refused."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from reckon.errors import NotFoundError
from reckon_methods.errors import InputError
from reckon_methods.generation import Message
from reckon_methods.options import Effort, Options
from reckon_methods.strategies import DEFAULT_STRATEGY, STRATEGIES, OptionError, read_label
from reckon_reasoner import requests
from reckon_reasoner.http.errors import FieldError
from reckon_runtime import wire
from reckon_runtime.payloads import check_json_size
from reckon_runtime.request_limits import DEFAULT_LIMITS, RequestLimits

PREFIX = "reckon/"

# What Reckon cannot do, with the values that ask for nothing.
_UNSUPPORTED: dict[str, tuple[object, ...]] = {
    "n": (1,),
    "frequency_penalty": (0,),
    "presence_penalty": (0,),
    "logit_bias": ({},),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "tools": ([],),
    "functions": ([],),
    "tool_choice": ("none", "auto"),
    "function_call": ("none", "auto"),
    "response_format": ({"type": "text"},),
    "modalities": (["text"],),
    "service_tier": ("auto", "default"),
    "verbosity": ("medium",),
    "store": (False,),
}
_NO_BEARING_ON_THE_REPLY = {"user", "metadata", "safety_identifier", "prompt_cache_key", "parallel_tool_calls"}
_EFFORTS: dict[str, Effort] = {
    "none": "low",
    "minimal": "low",
    "low": "low",
    "medium": "medium",
    "high": "high",
    "xhigh": "high",
    "max": "high",
}
_SAMPLES = {"low": 4, "medium": 8, "high": 16}
_NARROWEST_TOP_P = 1e-6


class _Part(BaseModel):
    type: Literal["text"]
    text: str


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content or ""}] if content is None or isinstance(content, str) else content


class _Turn(BaseModel):
    """Clients send an earlier reply back whole. Its reasoning is left out, as chat templates leave it out."""

    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[list[_Part], Field(fail_fast=True), BeforeValidator(_as_parts)] = []
    name: str | None = None
    tool_calls: list[Any] | None = None
    function_call: Any = None
    audio: Any = None

    def list_texts(self) -> list[str]:
        """Return the strings that `message` joins."""
        return [self.name or "", *(part.text for part in self.content)]

    def message(self) -> Message:
        if self.tool_calls or self.function_call or self.audio:
            raise FieldError("messages", "tool calls and audio are not supported", "unsupported_value")
        text = "\n".join(part.text for part in self.content)
        speaker = f"{self.name}: " if self.name and text.strip() else ""
        return Message("system" if self.role == "developer" else self.role, speaker + text)


class _StreamOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    include_usage: bool | None = None
    include_obfuscation: Literal[False] | None = None


class ChatRequest(BaseModel):
    """Reckon's own options, and those that OpenAI's protocol names alike, are the extra fields."""

    model_config = ConfigDict(extra="allow")

    model: str = Field(default=PREFIX + DEFAULT_STRATEGY, max_length=2000)
    messages: list[_Turn] = Field(max_length=requests.MOST_MESSAGES, fail_fast=True)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    max_completion_tokens: int | None = Field(default=None, ge=1)
    max_tokens: int | None = Field(default=None, ge=1)
    reasoning_effort: str | None = None
    stop: str | Annotated[list[str], Field(fail_fast=True)] | None = None

    def job(self, limits: RequestLimits = DEFAULT_LIMITS) -> requests.Job:
        fields = self._options() | read_model(self.model)
        fields["stop"] = [self.stop] if self.stop and isinstance(self.stop, str) else self.stop or None
        if fields.get("top_p") == 0:
            fields["top_p"] = _NARROWEST_TOP_P
        if limit := min(filter(None, (self.max_tokens, self.max_completion_tokens)), default=None):
            fields["max_tokens"] = limit
        for name, value in self._effort(fields["strategy"], limits.max_samples).items():
            if fields.setdefault(name, value) != value:
                raise FieldError("reasoning_effort", f"reasoning_effort sets {name}, which the request sets otherwise")
        # Checked before the parts are joined, which copies them.
        wire.check_length("the question", (text for turn in self.messages for text in turn.list_texts()))
        try:
            return requests.job(fields, [turn.message() for turn in self.messages]).apply_limits(limits)
        except OptionError as error:
            raise FieldError(error.option, str(error)) from None

    def _options(self) -> dict[str, Any]:
        given = {name: value for name, value in (self.model_extra or {}).items() if value is not None}
        for name, value in given.items():
            taken = name in Options.model_fields or name in _NO_BEARING_ON_THE_REPLY
            if not taken and value not in _UNSUPPORTED.get(name, ()):
                shown = name[:100]
                raise FieldError(shown, f"{shown} is not supported; leave it out", "unsupported_parameter")
        return given

    def _effort(self, strategy: str, max_samples: int) -> dict[str, object]:
        if self.reasoning_effort is None:
            return {}
        if not (effort := _EFFORTS.get(self.reasoning_effort)):
            raise FieldError("reasoning_effort", f"bad reasoning_effort; choose from {', '.join(_EFFORTS)}")
        if self.reasoning_effort == "none":
            if strategy == "direct":
                return {}
            raise FieldError("reasoning_effort", f"for no reasoning, use the model {PREFIX}direct", "unsupported_value")
        if strategy == "auto":
            return {"effort": effort}
        if strategy in ("vote", "best-of"):
            return {"samples": min(_SAMPLES[effort], max_samples)}
        message = f"{strategy} has one effort; reasoning_effort is for auto, vote and best-of"
        raise FieldError("reasoning_effort", message, "unsupported_parameter")


def read_chat(body: bytes) -> ChatRequest:
    check_json_size(body)
    try:
        return ChatRequest.model_validate_json(body)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in first["loc"])[1:]
        raise FieldError(place, f"bad {place or 'request'}: {first['msg']}") from None


def read_model(name: str) -> dict[str, str]:
    """A name is reckon/STRATEGY, reckon/STRATEGY/MODEL, or a model's own, which gets the default strategy."""
    if not name.startswith(PREFIX):
        return {"strategy": DEFAULT_STRATEGY, "model": name}
    label, _, model = name.removeprefix(PREFIX).partition("/")
    try:
        chosen = read_label(label)
    except InputError as error:
        raise NotFoundError(str(error)) from None
    if chosen["strategy"] not in STRATEGIES:
        raise NotFoundError(f"unknown model {name[:100]!r}; choose from {', '.join(PREFIX + s for s in STRATEGIES)}")
    return chosen | {"model": model}
