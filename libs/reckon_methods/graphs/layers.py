"""The parts of a graph of operations. They hold sizes and wiring, never a thought's content."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple, TypeVar

from reckon_methods.graphs.operations import Operation, Prompt, Score
from reckon_methods.graphs.tries import ONCE, Tries

_T = TypeVar("_T")
Kind = Literal["input", "result"]


class Shape(NamedTuple):
    """The open thoughts: those that no operation has used yet."""

    kind: Kind
    sizes: tuple[int, ...]

    @property
    def finished(self) -> bool:
        return self.kind == "result" and len(self.sizes) == 1


class Node(NamedTuple):
    inputs: Sequence[int]  # positions among the open thoughts
    outputs: tuple[int, ...]  # the sizes of the thoughts that it makes
    size: int  # where a success table is read


@dataclass(frozen=True)
class Layer:
    """Nodes of one operation that need nothing from each other."""

    operation: Operation
    nodes: Sequence[Node]
    tries: Tries = ONCE
    score: Score | None = None

    def advance(self, thoughts: Sequence[_T], made: Iterable[Sequence[_T]]) -> tuple[_T, ...]:
        """The open thoughts afterwards. Each node's outputs take its inputs' places, and unused thoughts stay."""
        places: list[Sequence[_T]] = [(thought,) for thought in thoughts]
        for node, outputs in zip(self.nodes, made, strict=True):
            one_each = len(outputs) == len(node.inputs)
            for index, position in enumerate(node.inputs):
                places[position] = (outputs[index],) if one_each else () if index else outputs
        return tuple(chain.from_iterable(places))


@dataclass(frozen=True, eq=False)
class Move:
    """What one action appends, and the open thoughts before and after it."""

    name: str
    layers: tuple[Layer, ...]
    before: Shape
    gives: Kind

    @cached_property
    def after(self) -> Shape:
        sizes = self.before.sizes
        for layer in self.layers:
            sizes = layer.advance(sizes, (node.outputs for node in layer.nodes))
        return Shape(self.gives, sizes)

    @cached_property
    def operations(self) -> int:
        return sum(len(layer.nodes) for layer in self.layers)

    @cached_property
    def least_calls(self) -> int:
        return sum(len(layer.nodes) * layer.tries.agree for layer in self.layers if isinstance(layer.operation, Prompt))


def chunks(items: Sequence[_T], most: int) -> Iterator[Sequence[_T]]:
    """As few pieces as `most` allows, all as short as can be. Only the last may be shorter than the others."""
    if items:
        length = math.ceil(len(items) / math.ceil(len(items) / most))
        yield from (items[start : start + length] for start in range(0, len(items), length))
