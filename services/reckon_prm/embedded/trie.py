"""Packs a batch into rows with no padding, where a prefix that several readings share appears once."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from reckon_methods.tokens import shared_length
from reckon_prm.embedded.formats import Reading


class Trie:
    def __init__(self, readings: Sequence[Reading]) -> None:
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.scored: list[list[int]] = [[] for _ in readings]
        # For each reading, the rows of all its tokens, and the run of rows that it was the first to need.
        self._branches: list[tuple[list[int], range]] = []
        previous: list[int] = []
        path: list[int] = []
        # In sorted order, a reading shares more with the one before it than with any earlier one.
        for index, (ids, scored) in sorted(enumerate(readings), key=lambda entry: entry[1].ids):
            shared = shared_length(previous, ids)
            own = range(len(self.tokens), len(self.tokens) + len(ids) - shared)
            previous, path = ids, [*path[:shared], *own]
            self.tokens += ids[shared:]
            self.positions += range(shared, len(ids))
            self.scored[index] = [path[position] for position in scored]
            self._branches.append((path, own))

    def runs(self, rows: Sequence[int], longest: int) -> Iterator[tuple[slice, list[int]]]:
        """Cuts ascending `rows` into slices on one branch each, with the path up to the slice's last row."""
        for path, own in self._branches:
            first, end = bisect_left(rows, own.start), bisect_left(rows, own.stop)
            for start in range(first, end, longest):
                stop = min(start + longest, end)
                yield slice(start, stop), path[: self.positions[rows[stop - 1]] + 1]
