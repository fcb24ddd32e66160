"""The navigation loop, which serving, evaluation and training all run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

TERMINATE = "terminate"

State = Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Move:
    """A block that ran, and why. One that the rules forced has no state."""

    block: str
    allowed: tuple[str, ...]
    state: State = field(default_factory=dict)
    values: Mapping[str, float] = field(default_factory=dict)

    @property
    def forced(self) -> bool:
        return len(self.allowed) == 1


class Policy(Protocol):
    @property
    def blocks(self) -> Sequence[str]:
        """Those that it may choose."""
        ...

    @property
    def reads_state(self) -> bool:
        """One that does not is spared what a state costs."""
        ...

    async def choose(self, state: State, allowed: tuple[str, ...], position: int) -> Move:
        """`position` counts the blocks that have run."""
        ...


class Path(Protocol):
    """The work on one question so far."""

    def allowed(self, blocks: Sequence[str]) -> tuple[str, ...]:
        """Those of a policy's blocks that the rules let run next. Never none."""
        ...

    async def assess(self) -> State: ...

    async def take(self, block: str) -> None: ...


async def follow(path: Path, policy: Policy, tell: Callable[[Move], None] = lambda move: None) -> list[Move]:
    """Let the policy chain blocks until it terminates."""
    moves: list[Move] = []
    while not moves or moves[-1].block != TERMINATE:
        allowed = path.allowed(policy.blocks)
        if len(allowed) == 1:
            move = Move(allowed[0], allowed)
        else:
            state = await path.assess() if policy.reads_state else {}
            move = await policy.choose(state, allowed, len(moves))
        tell(move)
        await path.take(move.block)
        moves.append(move)
    return moves
