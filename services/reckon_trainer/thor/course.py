"""What the training loop asks of a kind of job."""

from dataclasses import dataclass, field
from random import Random
from typing import Protocol

from reckon_trainer.thor.targets import Update


@dataclass(frozen=True)
class Lesson:
    updates: list[Update]
    # How many rows of the data have been used, this lesson's included.
    position: int
    figures: dict[str, float] = field(default_factory=dict)


class Course(Protocol):
    @property
    def steps(self) -> int: ...

    async def lesson(self, step: int, position: int) -> Lesson: ...


class Order:
    """Endless passes over `count` rows, each shuffled anew. A position in it is all that a checkpoint needs."""

    def __init__(self, count: int, seed: int) -> None:
        self._count, self._seed = count, seed
        self._epoch = -1
        self._rows: list[int] = []

    def row(self, position: int) -> int:
        epoch, place = divmod(position, self._count)
        if epoch != self._epoch:
            self._epoch, self._rows = epoch, Random(f"{self._seed}/{epoch}").sample(range(self._count), self._count)
        return self._rows[place]
