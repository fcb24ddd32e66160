"""The baseline: the whole input in one prompt, once."""

from collections.abc import Mapping

from reckon_methods.graphs.graph import Graph, Limits
from reckon_methods.graphs.layers import Layer, Move, Node, Shape
from reckon_methods.graphs.operations import Prompt


class SingleRules:
    def __init__(self, solve: Prompt, size: int) -> None:
        self.start = Shape("input", (size,))
        self.limits = Limits(backtracks=0)
        self.names: tuple[str, ...] = (solve.name,)
        self._move = Move(solve.name, (Layer(solve, [Node((0,), (size,), size)]),), self.start, "result")

    def moves(self, shape: Shape) -> Mapping[str, Move]:
        return {} if shape.finished else {self._move.name: self._move}


def only_action(graph: Graph) -> str:
    return graph.allowed()[0]
