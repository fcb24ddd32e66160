"""Policies that learn nothing, to compare with."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from reckon_methods.errors import InputError
from reckon_methods.navigation.loop import TERMINATE, Move, Policy, State

RANDOM = "random"


@dataclass(frozen=True)
class RandomPolicy:
    blocks: Sequence[str]
    random: Random
    reads_state = False

    async def choose(self, state: State, allowed: tuple[str, ...], position: int) -> Move:
        return Move(self.random.choice(allowed), allowed)


@dataclass(frozen=True)
class FixedPolicy:
    """Runs its sequence, then terminates. The first allowed block stands in for one that the rules forbid."""

    blocks: Sequence[str]
    sequence: Sequence[str]
    reads_state = False

    async def choose(self, state: State, allowed: tuple[str, ...], position: int) -> Move:
        block = self.sequence[position] if position < len(self.sequence) else TERMINATE
        return Move(block if block in allowed else allowed[0], allowed)


def baseline(name: str, blocks: Sequence[str], seed: int | None) -> Policy | None:
    """The policy that a name such as "random" or "reason+refine" spells out. Any other name is a trained one's."""
    if name == RANDOM:
        return RandomPolicy(blocks, Random(seed))
    if "+" not in name and name not in blocks:
        return None
    sequence = [block.strip() for block in name.split("+")]
    for block in sequence:
        if block not in blocks:
            raise InputError(f"unknown block {block[:100]!r} in the policy; choose from {', '.join(blocks)}")
    return FixedPolicy(blocks, sequence)
