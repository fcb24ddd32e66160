"""What a method needs from a language model. protos/reckon/v1/generation.proto explains each field."""

from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

Role = Literal["system", "user", "assistant"]
StopReason = Literal["end", "stop_string", "length", "end_or_stop_string"]

# Stands in for a count where a server gives neither ids nor usage.
CHARACTERS_PER_TOKEN = 4
# The value of max_tokens that leaves the limit to the engine: the end of the context, or the server's default.
NO_TOKEN_LIMIT = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    content: str


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    calls: int = 0
    estimated: bool = False

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.calls + other.calls,
            self.estimated or other.estimated,
        )

    def __sub__(self, earlier: "Usage") -> "Usage":
        return self + Usage(-earlier.input_tokens, -earlier.output_tokens, -earlier.calls)


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of a reply, sampled by the model or put there by Reckon."""

    text: str
    token_ids: tuple[int, ...] = ()
    sampled: bool = False


@dataclass(frozen=True, slots=True)
class GenerationRequest:
    """Asks for one sample."""

    max_tokens: int
    messages: tuple[Message, ...] = ()
    prompt_token_ids: tuple[int, ...] = ()
    reply: tuple[Segment, ...] = ()
    model: str = ""
    adapter: str = ""
    temperature: float = 0.0
    top_p: float = 0.0
    top_k: int = 0
    seed: int | None = None
    stop: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    logprobs: bool = False
    alternatives: int = 0
    exact: bool = False
    skip_thinking: bool = False
    return_prompt_token_ids: bool = False
    picks: int = 0
    default_sampling: bool = False


@dataclass(frozen=True, slots=True)
class Chunk:
    """The next piece of a sample. `usage` is the sample's cost so far."""

    text: str
    usage: Usage
    token_ids: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()
    alternatives: Mapping[str, float] = field(default_factory=dict)
    stop_reason: StopReason | None = None
    prompt_token_ids: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    engine: str
    context_length: int = 0
    token_ids: bool = False
    thinks: bool = False
    precision: str = ""
    fingerprint: str = ""
    starts_in_thinking: bool = False
    adapter: str = ""
    thinking_marker: str = ""
    thinking_unknown: bool = False

    @property
    def may_think(self) -> bool:
        return self.thinks or self.thinking_unknown


class ContextFullError(Exception):
    """The prompt leaves the model no room to write."""


class Generator(Protocol):
    async def describe(self, model: str, adapter: str = "") -> ModelInfo: ...

    def generate(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        """Ends with a chunk that has a stop reason, or raises. Closing it stops the model."""
        ...
