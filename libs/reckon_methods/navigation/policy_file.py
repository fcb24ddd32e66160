"""A trained policy's stored format."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from reckon_methods.formats import parse_stored
from reckon_methods.navigation import network
from reckon_methods.navigation.loop import TERMINATE
from reckon_methods.storage import fingerprint, read_text

POLICY_FILE = "policy.json"
_MOST_MIB = 4


class PolicyFile(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format_version: Literal[1] = 1
    kind: Literal["navigator_policy"] = "navigator_policy"
    strategy: str
    model: str
    data: dict[str, Any]
    settings: dict[str, Any]
    features: dict[str, tuple[float, float]]
    """The network's inputs in order, each with the range that is mapped to -1 and 1."""
    blocks: tuple[str, ...]
    verifier: dict[str, float] = {}
    layers: dict[str, tuple[list[list[float]], list[float]]]

    @model_validator(mode="after")
    def _check_network(self) -> Self:
        if TERMINATE not in self.blocks:
            raise ValueError(f"it has no {TERMINATE} block")
        if any(low >= high for low, high in self.features.values()):
            raise ValueError("a feature's range is empty")
        for name, (inputs, outputs) in network.shapes(len(self.features), len(self.blocks)).items():
            weights, biases = self.layers.get(name, ([], []))
            if len(weights) != inputs or any(len(row) != outputs for row in (*weights, biases)):
                raise ValueError(f"its layer {name} does not fit its features and blocks")
        return self

    @classmethod
    def read(cls, path: Path, shown_as: str) -> Self:
        name = f"the policy {shown_as}"
        return parse_stored(cls, read_text(path, _MOST_MIB, name), name, "a navigator's")

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.strategy, list(self.features.items()), self.blocks, self.verifier, self.layers)
