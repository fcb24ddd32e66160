"""Reads a success table as probabilities, at sizes between those that were measured too."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

from reckon_methods.graphs.table import Row, Table, row_name

# A wrong reply is caught by its check, or missed. Missed replies are taken to agree, which is the worst for a vote.
Outcome = Literal["right", "caught", "missed"]
_WIDEST = 64


class Rates(NamedTuple):
    right: float
    right_after_wrong: float  # an input that a model got wrong once is a hard one
    caught_if_wrong: float

    def next(self, earlier: Sequence[Outcome]) -> tuple[tuple[Outcome, float], ...]:
        right = self.right_after_wrong if earlier and earlier[0] != "right" else self.right
        caught = (1 - right) * self.caught_if_wrong
        return ("right", right), ("caught", caught), ("missed", 1 - right - caught)


_UNMEASURED = Rates(0.0, 0.0, 0.0)


class Odds:
    def __init__(self, table: Table) -> None:
        calibrated = table.source == "calibrated"
        self._curves = {name: _Curve(rows, calibrated) for name, rows in table.operations.items()}
        self.rates = cache(self._rates)

    def _rates(self, operation: str, inputs: int, size: int) -> Rates:
        """Where so many inputs were not measured, the next larger number stands in."""
        names = (row_name(operation, count) for count in (range(inputs, _WIDEST + 1) if inputs > 1 else [1]))
        return next((self._curves[name].at(size) for name in names if name in self._curves), _UNMEASURED)


class _Curve:
    def __init__(self, by_size: Mapping[int, Row], calibrated: bool) -> None:
        self._sizes = sorted(by_size)
        rows = [by_size[size] for size in self._sizes]
        self._shares = _smoothed(rows) if calibrated else [row.right / row.trials for row in rows]
        wrong = [row.trials - row.right for row in rows]
        self._caught = sum(row.caught for row in rows) / max(sum(wrong), 1)
        if_independent = sum(count * share for count, share in zip(wrong, self._shares, strict=True))
        recovered = sum(row.recovered for row in rows)
        self._recovery = min((recovered + 0.5) / (if_independent + 1), 1.0) if calibrated else 1.0

    def at(self, size: int) -> Rates:
        """Linear between sizes, level below the smallest, and nothing past the largest."""
        above = bisect_left(self._sizes, size)
        if above == len(self._sizes):
            return _UNMEASURED
        right = self._shares[above]
        if above:
            along = (self._sizes[above] - size) / (self._sizes[above] - self._sizes[above - 1])
            right += along * (self._shares[above - 1] - right)
        return Rates(right, right * self._recovery, self._caught)


def _smoothed(rows: Sequence[Row]) -> list[float]:
    """A planner would exploit noise. So neighbours are pooled until success falls with size, and none is certain."""
    pools: list[tuple[int, int, int]] = []
    for row in rows:
        right, trials, count = row.right, row.trials, 1
        while pools and pools[-1][0] / pools[-1][1] <= right / trials:
            right, trials, count = map(sum, zip(pools.pop(), (right, trials, count), strict=True))
        pools.append((right, trials, count))
    return [(right + 0.5) / (trials + 1) for right, trials, count in pools for _ in range(count)]
