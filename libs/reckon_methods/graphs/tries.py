"""How often one node calls the model. A live run, the simulator and the forecast all follow this."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

_T = TypeVar("_T")


class Tries(NamedTuple):
    """Call until `agree` replies that passed their check are equal, but at most `most` times."""

    most: int = 1
    agree: int = 1
    greedy_first: bool = True

    def settled(self, passing: Sequence[object], drawn: int) -> bool:
        return drawn >= self.most or (bool(passing) and passing.count(passing[-1]) >= self.agree)


ONCE = Tries()
SAMPLE_ONCE = Tries(greedy_first=False)
RETRY = Tries(most=4)
VOTE = Tries(most=5, agree=2)


def winner(passing: Sequence[_T]) -> _T:
    """The commonest, and of those the earliest."""
    return max(passing, key=passing.count)
