"""What a method needs from a process reward model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from reckon_methods.generation import Usage

JUDGE = "judge"
# The most output tokens that the judge spends on a step. Other scorers spend none.
JUDGE_TOKENS_A_STEP = 8


@dataclass(frozen=True, slots=True)
class Scores:
    values: tuple[float, ...]
    usage: Usage


class Scorer(Protocol):
    async def score(self, question: str, steps: Sequence[str], scored_steps: int = 0) -> Scores:
        """One score from 0 to 1 for each step past the first `scored_steps`."""
        ...
