"""The graph of thoughts, as a live run reports it. protos/reckon/v1/planner.proto explains each field."""

from dataclasses import dataclass

from reckon_methods.generation import Usage
from reckon_methods.graphs.operations import DroppedItem, Value


@dataclass(frozen=True, slots=True)
class Thought:
    id: int
    value: Value | None  # None where its operation gave nothing
    size: int
    passed: bool  # no operation that led to it failed


@dataclass(frozen=True, slots=True)
class Ran:
    layer: int
    name: str
    inputs: tuple[int, ...]
    outputs: tuple[Thought, ...]
    fault: str
    usage: Usage
    seconds: float
    dropped: tuple[DroppedItem, ...] = ()


@dataclass(frozen=True, slots=True)
class Backtracked:
    layer: int  # the first that was dropped
