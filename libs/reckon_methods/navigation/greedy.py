"""A trained policy's choices, with no torch."""

from typing import Any

import numpy as np

from reckon_methods.navigation import network
from reckon_methods.navigation.loop import Move, State


def scaled(state: State, features: dict[str, tuple[float, float]]) -> list[float]:
    """A value outside its range counts as the nearer end, since the network has never seen one."""
    return [min(max(2 * (state[name] - low) / (high - low) - 1, -1), 1) for name, (low, high) in features.items()]


class GreedyPolicy:
    """Takes the allowed block of the highest Q-value."""

    reads_state = True

    def __init__(self, features: dict[str, tuple[float, float]], blocks: tuple[str, ...], layers: Any) -> None:
        self.blocks = blocks
        self._features = features
        self._layers = {name: (np.asarray(weights), np.asarray(biases)) for name, (weights, biases) in layers.items()}

    async def choose(self, state: State, allowed: tuple[str, ...], position: int = 0) -> Move:
        row = network.q_values(self._layers, np.array(scaled(state, self._features))).tolist()
        values = {block: value for block, value in zip(self.blocks, row, strict=True) if block in allowed}
        return Move(max(values, key=values.__getitem__), allowed, state, values)
