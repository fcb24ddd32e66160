"""What a method reports as it works, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from reckon_methods.generation import Usage

StepKind = Literal["draft", "thought", "code", "output", "vote", "score", "answer", "choice", "rating"]


@dataclass(frozen=True, slots=True)
class Step:
    """Step in protos/reckon/v1/reasoner.proto explains each field."""

    kind: StepKind
    text: str
    branch: int = 0
    discarded: bool = False
    outcome: str = ""
    score: float | None = None
    usage: Usage = Usage()  # noqa: RUF009 (frozen)
    seconds: float = 0.0
    state: Mapping[str, float] = field(default_factory=dict)
    values: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Attempt:
    """One finished try at a question. One that a token limit cut off has no answer."""

    text: str
    answer: str | None
    cut_off: bool = False
    blocks_passed: int = 0
    blocks_failed: int = 0
    forced: bool = False
    """A token limit ended the thinking, and the model was then asked for its answer."""
