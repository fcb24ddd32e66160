"""What a success table says about some layers before they run."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from reckon_methods.graphs.layers import Layer
from reckon_methods.graphs.odds import Odds, Outcome, Rates
from reckon_methods.graphs.operations import Prompt
from reckon_methods.graphs.tries import Tries, winner


@dataclass(frozen=True, slots=True)
class Outlook:
    """A risk is minus the logarithm of a chance, so that risks add up and those of large graphs still differ."""

    risk: float = 0.0  # that some node is wrong
    hidden_risk: float = 0.0  # the same, once every check has passed
    calls: float = 0.0

    def __add__(self, other: "Outlook") -> "Outlook":
        return Outlook(self.risk + other.risk, self.hidden_risk + other.hidden_risk, self.calls + other.calls)

    @property
    def chance(self) -> float:
        return math.exp(-self.risk)


def outlook_of(layers: Iterable[Layer], odds: Odds) -> Outlook:
    total = Outlook()
    for layer in layers:
        if isinstance(layer.operation, Prompt):
            for (inputs, size), count in Counter((len(node.inputs), node.size) for node in layer.nodes).items():
                one = _of_node(odds.rates(layer.operation.name, inputs, size), layer.tries)
                total += Outlook(one.risk * count, one.hidden_risk * count, one.calls * count)
    return total


@lru_cache(maxsize=2**14)
def _of_node(rates: Rates, tries: Tries) -> Outlook:
    ends: dict[Outcome, float] = {"right": 0.0, "caught": 0.0, "missed": 0.0}
    calls = 0.0
    for end, drawn, chance in _endings(rates, tries, ()):
        ends[end] += chance
        calls += chance * drawn
    if not ends["right"]:
        return Outlook(math.inf, math.inf, calls)
    return Outlook(-math.log(ends["right"]), math.log1p(ends["missed"] / ends["right"]), calls)


def _endings(rates: Rates, tries: Tries, drawn: tuple[Outcome, ...]) -> Iterator[tuple[Outcome, int, float]]:
    """Each way for a node to end, with its calls and its probability."""
    passing: list[Outcome] = [outcome for outcome in drawn if outcome != "caught"]
    if tries.settled(passing, len(drawn)):
        yield winner(passing) if passing else "caught", len(drawn), 1.0
        return
    for outcome, chance in rates.next(drawn):
        if chance > 0:
            yield from ((end, calls, chance * rest) for end, calls, rest in _endings(rates, tries, (*drawn, outcome)))
