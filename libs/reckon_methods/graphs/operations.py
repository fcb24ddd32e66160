"""What a node of a graph can do."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

Value = Any  # a thought's content: anything that JSON can hold
Values = Sequence[Value]
# Judges an operation's outputs against its inputs by working out the true answer.
Score = Callable[[Values, Values], bool]


class DroppedItem(NamedTuple):
    item: str
    reason: str  # the key of the check that it failed, such as "check.quoted"


class FilteredOutputs(list[Value]):
    """An operation's outputs, with the items that a check took out of them."""

    def __init__(self, outputs: Iterable[Value], dropped: Iterable[DroppedItem]) -> None:
        super().__init__(outputs)
        self.dropped = tuple(dropped)


def get_dropped_items(outputs: Values | None) -> tuple[DroppedItem, ...]:
    """Return the items that a check took out of `outputs`."""
    return outputs.dropped if isinstance(outputs, FilteredOutputs) else ()


class UnreadableError(Exception):
    """A reply does not have the form that was asked for."""


@dataclass(frozen=True, eq=False)
class Prompt:
    """Asks the model.

    `check` names a fault, or gives "", without solving the task. `shortcut` gives the outputs where there is no work
    to do. `vary` puts the same question another way for a later try, since a model repeats its mistakes. A reply may
    take `tokens`, and `tokens_a_character` more for each character of the question.
    """

    name: str
    instruction: str
    shots: Sequence[tuple[str, str]]
    show: Callable[[Values], str]
    read: Callable[[str, Values], Values]
    check: Callable[[Values, Values], str] = lambda inputs, outputs: ""
    shortcut: Callable[[Values], Values | None] = lambda inputs: None
    vary: Callable[[Values, Random], Values] = lambda inputs, random: inputs
    tokens: int = 32
    tokens_a_character: float = 0.0


@dataclass(frozen=True, eq=False)
class Code:
    name: str
    run: Callable[[Values], Values]


@dataclass(frozen=True, eq=False)
class KeepBest:
    """Passes on the first input that scored good, or else the first."""

    name: str = "keep-best"


Operation = Prompt | Code | KeepBest
