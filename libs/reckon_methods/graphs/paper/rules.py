"""The paper's moves: one layer of one operation, over all the open thoughts, from left to right."""

from collections.abc import Iterator, Mapping

from reckon_methods.graphs.graph import Limits
from reckon_methods.graphs.layers import Layer, Move, Node, Shape
from reckon_methods.graphs.paper.operations import steps_of
from reckon_methods.graphs.tries import SAMPLE_ONCE

LIMITS = Limits(depth=8, breadth=8, divergence=4, operations=32, actions=20)


class PaperRules:
    def __init__(self, task: str, size: int) -> None:
        self._steps = steps_of(task)
        self._moves: dict[Shape, dict[str, Move]] = {}
        self.start = Shape("input", (size,))
        self.limits = LIMITS
        self.names = tuple(step.operation.name for step in self._steps)

    def moves(self, shape: Shape) -> Mapping[str, Move]:
        if shape not in self._moves:
            self._moves[shape] = {move.name: move for move in self._wired(shape)}
        return self._moves[shape]

    def _wired(self, shape: Shape) -> Iterator[Move]:
        for step in self._steps:
            if step.takes not in (None, shape.kind) or len(shape.sizes) % step.inputs:
                continue
            nodes = []
            for first in range(0, len(shape.sizes), step.inputs):
                sizes = shape.sizes[first : first + step.inputs]
                nodes.append(Node(range(first, first + step.inputs), step.sizes(sizes), max(sizes)))
            if all(all(node.outputs) for node in nodes):  # one item cannot be split
                layer = Layer(step.operation, nodes, SAMPLE_ONCE, step.score)
                yield Move(step.operation.name, (layer,), shape, step.gives or shape.kind)
