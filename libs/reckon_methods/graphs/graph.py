"""The graph of operations, and the one definition of what may happen to it, in the simulator and in a live run."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from reckon_methods.graphs.layers import Move, Shape

STOP, BACKTRACK = "stop", "backtrack"
_NONE = sys.maxsize


@dataclass(frozen=True)
class Limits:
    """What a backtrack drops has still been spent."""

    depth: int = _NONE  # layers
    breadth: int = _NONE  # open thoughts
    divergence: int = _NONE  # a graph deeper than this may not widen
    operations: int = _NONE  # nothing is appended once this many nodes have run
    calls: int = _NONE
    actions: int = _NONE
    backtracks: int = _NONE
    # Where false, a backtrack must follow a new failure and lead to another move.
    repeats: bool = True


class Rules(Protocol):
    """A mode's moves for one input."""

    start: Shape
    limits: Limits
    names: tuple[str, ...]  # of every move that the task has, for any input

    def moves(self, shape: Shape) -> Mapping[str, Move]: ...


class Graph:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.moves: list[Move] = []
        self.depth = self.operations = self.calls = self.actions = self.backtracks = 0
        self.stopped = False
        self._failed = [False]  # at the start, and after each move
        self._dropped: set[tuple[Shape, Shape]] = set()

    @property
    def shape(self) -> Shape:
        return self.moves[-1].after if self.moves else self.rules.start

    @property
    def failed(self) -> bool:
        """Whether an open thought is known to be bad."""
        return self._failed[-1]

    @property
    def over(self) -> bool:
        return self.stopped or self.actions >= self.rules.limits.actions

    @property
    def finished(self) -> bool:
        return self.stopped and self.shape.finished

    def allowed(self) -> list[str]:
        """Never empty: where nothing else can be done, one can give up."""
        actions = [move.name for move in self.appendable()] + [BACKTRACK] * self._may_backtrack()
        return [STOP, *actions] if self.shape.finished or not actions else actions

    def appendable(self) -> list[Move]:
        return self._fitting(self.shape, self.depth)

    def alternatives(self) -> list[Move]:
        """What could take the last move's place and give other thoughts."""
        last = self.moves[-1]
        return [move for move in self._fitting(last.before, self.depth - len(last.layers)) if move.after != last.after]

    def take(self, action: str) -> Move | None:
        """Gives the move to run, if the action appends one. `record` must follow the run."""
        if self.over or action not in self.allowed():
            raise ValueError(f"{action} is not allowed here")
        self.actions += 1
        if action == STOP:
            self.stopped = True
        elif action == BACKTRACK:
            self._drop()
        else:
            self.moves.append(move := self.rules.moves(self.shape)[action])
            self.depth += len(move.layers)
            self.operations += move.operations
            return move
        return None

    def record(self, *, failed: bool, calls: int) -> None:
        self._failed.append(failed)
        self.calls += calls

    def _drop(self) -> None:
        move = self.moves.pop()
        self._failed.pop()
        self.depth -= len(move.layers)
        self.backtracks += 1
        if not self.rules.limits.repeats:
            self._dropped.add((move.before, move.after))

    def _may_backtrack(self) -> bool:
        limits = self.rules.limits
        if not self.moves or self.backtracks >= limits.backtracks:
            return False
        return limits.repeats or (self.failed and not self._failed[-2] and bool(self.alternatives()))

    def _fitting(self, shape: Shape, depth: int) -> list[Move]:
        limits = self.rules.limits
        if self.operations >= limits.operations:
            return []
        widest = limits.breadth if depth <= limits.divergence else len(shape.sizes)
        return [
            move
            for move in self.rules.moves(shape).values()
            if depth + len(move.layers) <= limits.depth
            and len(move.after.sizes) <= widest
            and self.calls + move.least_calls <= limits.calls
            and not (self._dropped and (shape, move.after) in self._dropped)
        ]


Policy = Callable[[Graph], str]
