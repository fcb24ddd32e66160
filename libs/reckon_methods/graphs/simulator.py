"""Runs a graph of operations against a success table, with no model."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from reckon_methods.graphs.graph import Graph, Policy, Rules
from reckon_methods.graphs.layers import Layer, Node
from reckon_methods.graphs.odds import Odds, Outcome
from reckon_methods.graphs.operations import KeepBest, Prompt
from reckon_methods.graphs.tries import winner


class _Thought(NamedTuple):
    right: bool  # hidden from the policy, unless a score operation tells
    passed: bool


class Simulation:
    def __init__(self, rules: Rules, odds: Odds, random: Random) -> None:
        self.graph = Graph(rules)
        self._odds = odds
        self._random = random
        self._open: list[tuple[_Thought, ...]] = [(_Thought(True, True),)]  # at the start, and after each move
        self._calls = 0

    @property
    def solved(self) -> bool:
        return self.graph.finished and self._open[-1][0].right

    def step(self, action: str) -> None:
        move = self.graph.take(action)
        if not move:
            del self._open[len(self.graph.moves) + 1 :]
            return
        thoughts, self._calls = self._open[-1], 0
        for layer in move.layers:
            made = [[self._run(layer, node, thoughts)] * len(node.outputs) for node in layer.nodes]
            thoughts = layer.advance(thoughts, made)
        self._open.append(thoughts)
        self.graph.record(failed=not all(thought.passed for thought in thoughts), calls=self._calls)

    def play(self, policy: Policy) -> "Simulation":
        while not self.graph.over:
            self.step(policy(self.graph))
        return self

    def _run(self, layer: Layer, node: Node, thoughts: Sequence[_Thought]) -> _Thought:
        inputs = [thoughts[place] for place in node.inputs]
        if isinstance(layer.operation, KeepBest):
            return max(inputs, key=lambda thought: thought.passed)
        outcome = self._ask(layer, node) if isinstance(layer.operation, Prompt) else "right"
        passed = outcome == "right" or (outcome == "missed" and not layer.score)
        return _Thought(
            outcome == "right" and all(thought.right for thought in inputs),
            passed and all(thought.passed for thought in inputs),
        )

    def _ask(self, layer: Layer, node: Node) -> Outcome:
        rates = self._odds.rates(layer.operation.name, len(node.inputs), node.size)
        drawn: list[Outcome] = []
        passing: list[Outcome] = []
        while not layer.tries.settled(passing, len(drawn)):
            (_, right), (_, caught), _ = rates.next(drawn)
            draw = self._random.random()
            drawn.append("right" if draw < right else "caught" if draw < right + caught else "missed")
            if drawn[-1] != "caught":
                passing.append(drawn[-1])
        self._calls += len(drawn)
        return winner(passing) if passing else "caught"
