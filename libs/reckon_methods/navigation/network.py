"""RLoT's dueling Q-network. Serving runs it on numpy arrays and training on torch tensors."""

from collections.abc import Mapping
from typing import Any

WIDTH = 32


def shapes(features: int, blocks: int) -> dict[str, tuple[int, int]]:
    """Each layer's inputs and outputs."""
    return {
        "shared": (features, WIDTH),
        "advantage_hidden": (WIDTH, WIDTH),
        "advantage": (WIDTH, blocks),
        "value_hidden": (WIDTH, WIDTH),
        "value": (WIDTH, 1),
    }


def q_values(layers: Mapping[str, tuple[Any, Any]], states: Any) -> Any:
    """[..., features], each from -1 to 1, to [..., blocks]. A layer is its weights and its biases."""

    def layer(name: str, inputs: Any) -> Any:
        weights, biases = layers[name]
        return inputs @ weights + biases

    shared = layer("shared", states).clip(min=0)
    advantages = layer("advantage", layer("advantage_hidden", shared).clip(min=0))
    value = layer("value", layer("value_hidden", shared).clip(min=0))
    return value + advantages - advantages.mean(-1)[..., None]
