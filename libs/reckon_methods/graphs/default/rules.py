"""The default mode's moves: split in code and solve each part, then combine the results, with retries or votes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from reckon_methods.graphs.default.network import merge_exchange
from reckon_methods.graphs.default.outlook import Outlook, outlook_of
from reckon_methods.graphs.graph import Graph, Limits
from reckon_methods.graphs.layers import Layer, Move, Node, Shape, chunks
from reckon_methods.graphs.odds import Odds
from reckon_methods.graphs.operations import Code, Prompt, Value, Values
from reckon_methods.graphs.tasks.task import Task
from reckon_methods.graphs.tries import RETRY, VOTE

MOST_CALLS = 10_000
_JOIN = Code("join", lambda blocks: [list(chain.from_iterable(blocks))])

_Layouts = Iterator[tuple[str, list[Layer]]]


class DefaultRules:
    """A move is offered only where the table gives it a chance, and the graph can be finished after it."""

    def __init__(self, task: Task, value: Value, odds: Odds, most_calls: int = MOST_CALLS) -> None:
        self.start = Shape("input", (task.size(value),))
        self.limits = Limits(depth=128, divergence=0, calls=most_calls, backtracks=2, repeats=False)
        names = [f"split-{most}" for most in task.part_sizes] + [f"combine-{most}" for most in task.fan_ins]
        names += ["exchange"] * bool(task.exchange)
        self.names = (*names, *(f"{name}+vote" for name in names if task.votes))
        self.outlooks: dict[Move, Outlook] = {}
        self._task, self._value, self._odds = task, value, odds
        self._moves: dict[Shape, dict[str, Move]] = {}

    def moves(self, shape: Shape) -> Mapping[str, Move]:
        if shape not in self._moves:
            layouts = self._splits() if shape.kind == "input" else self._combinations(shape.sizes)
            self._moves[shape] = {move.name: move for move in self._viable(shape, layouts)}
        return self._moves[shape]

    def chance(self, graph: Graph) -> float:
        """That a graph's result is right, given what its checks said."""
        if graph.failed or not graph.finished:
            return 0.0
        return math.exp(-sum(self.outlooks[move].hidden_risk for move in graph.moves))

    def _viable(self, shape: Shape, layouts: _Layouts) -> Iterator[Move]:
        for name, layers in layouts:
            for suffix, tries in {"": RETRY, "+vote": VOTE}.items():
                move = Move(name + suffix, tuple(replace(layer, tries=tries) for layer in layers), shape, "result")
                if suffix and not (self._task.votes and move.least_calls):
                    continue
                outlook = outlook_of(move.layers, self._odds)
                if outlook.risk < math.inf and (move.after.finished or self.moves(move.after)):
                    self.outlooks[move] = outlook
                    yield move

    def _splits(self) -> _Layouts:
        task = self._task
        for most in task.part_sizes:
            sizes = tuple(map(task.size, islice(task.split(self._value, most), self.limits.calls + 1)))
            if len(sizes) <= self.limits.calls:
                split = Layer(Code("split", partial(self._split, most)), [Node((0,), sizes, self.start.sizes[0])])
                solve = Layer(task.solve, [Node((place,), (size,), size) for place, size in enumerate(sizes)])
                yield f"split-{most}", [split, solve] if len(sizes) > 1 else [solve]

    def _split(self, most: int, inputs: Values) -> Values:
        return list(self._task.split(inputs[0], most))

    def _combinations(self, sizes: tuple[int, ...]) -> _Layouts:
        if len(sizes) == 1:
            return
        for most in self._task.fan_ins:
            groups = [group for group in chunks(range(len(sizes)), most) if len(group) > 1]
            totals = [sum(sizes[place] for place in group) for group in groups]
            nodes = [Node(group, (total,), total) for group, total in zip(groups, totals, strict=True)]
            yield f"combine-{most}", [Layer(self._task.combine, nodes)]
        if self._task.exchange and len(sizes) > 2:
            yield from self._exchange(self._task.exchange, sizes)

    def _exchange(self, prompt: Prompt, sizes: tuple[int, ...]) -> _Layouts:
        layers, calls = [], 0
        for pairs in merge_exchange(len(sizes)):
            if (calls := calls + len(pairs)) > self.limits.calls:
                return
            nodes = [Node((low, high), (sizes[low], sizes[high]), sizes[low] + sizes[high]) for low, high in pairs]
            layers.append(Layer(prompt, nodes))
        yield "exchange", [*layers, Layer(_JOIN, [Node(range(len(sizes)), (sum(sizes),), sum(sizes))])]
