"""A policy that PPO trained: what it observes, its stored format, and its choices, with no torch."""

import math
from collections.abc import Sequence
from functools import lru_cache
from operator import mul
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from reckon_methods.graphs.graph import BACKTRACK, STOP, Graph, Rules
from reckon_methods.graphs.table import Mode, Table

_OBSERVED = 6


def actions_of(rules: Rules) -> tuple[str, ...]:
    return (STOP, BACKTRACK, *rules.names)


def observe(graph: Graph) -> tuple[float, ...]:
    """What the open thoughts are like, and once some part is solved, how many are left to combine.

    The paper also shows the input's size, the depth and every layer. With those, the parts of a large input look new.
    Without them, each looks like a small input, so what was learned on small inputs carries over.
    """
    kind, sizes = graph.shape
    combining = any(move.gives == "result" for move in graph.moves)
    left = len(sizes) if combining else 1
    return 2 * math.log2(max(sizes) / 8), math.log2(left) / 2, left > 1, combining, kind == "result", graph.failed


class PolicyFile(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format_version: Literal[1] = 1
    kind: Literal["planner_policy"] = "planner_policy"
    task: str
    mode: Mode
    model: str
    settings: dict[str, int | float]
    actions: tuple[str, ...]
    # The default mode's rules rest on the table that the policy learned from.
    table: Table | None = None
    # Weights and biases, with tanh between layers.
    layers: list[tuple[list[list[float]], list[float]]] = Field(min_length=1)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.mode == "default" and not self.table:
            raise ValueError("it has no table")
        width = _OBSERVED
        for weights, biases in self.layers:
            if len(weights) != len(biases) or any(len(row) != width for row in weights):
                raise ValueError("its layers do not fit each other")
            width = len(biases)
        if width != len(self.actions):
            raise ValueError("its last layer does not fit its actions")
        return self


class LearnedPolicy:
    """Takes the likeliest action that is allowed."""

    def __init__(self, stored: PolicyFile) -> None:
        self._actions = stored.actions
        self._layers = stored.layers
        self._logits = lru_cache(maxsize=4096)(self._forward)

    def __call__(self, graph: Graph) -> str:
        return max(graph.allowed(), key=self._logits(observe(graph)).__getitem__)

    def _forward(self, observation: Sequence[float]) -> dict[str, float]:
        values = observation
        for index, (weights, biases) in enumerate(self._layers):
            inputs = list(map(math.tanh, values)) if index else values
            values = [sum(map(mul, row, inputs)) + bias for row, bias in zip(weights, biases, strict=True)]
        return dict(zip(self._actions, values, strict=True))
