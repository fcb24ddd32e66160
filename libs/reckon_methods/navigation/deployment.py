"""What the navigation loop needs to know of the deployment that it runs in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from reckon_methods.navigation.loop import Policy


@dataclass(frozen=True)
class TrainedPolicy:
    name: str
    """With its version."""
    strategy: str
    fingerprint: str
    features: tuple[str, ...]
    verifier: Mapping[str, float]
    chooser: Policy


class Deployment(Protocol):
    async def policy(self, name: str) -> TrainedPolicy: ...

    async def runs_code(self) -> bool: ...

    async def has_prm(self) -> bool:
        """Whether its default scorer is a reward model. The judge is none, since it costs tokens."""
        ...
