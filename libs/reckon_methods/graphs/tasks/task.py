"""A task: how its input is read and split, the prompt for one part, and how results combine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from random import Random

from reckon_methods.graphs.layers import chunks
from reckon_methods.graphs.operations import Code, Prompt, Value
from reckon_methods.storage import fingerprint

# The fan-in of a task whose results are combined in code, all at once.
MOST_PARTS = 100_000


class Task(ABC):
    name: str
    unit: str  # what a size counts
    solve: Prompt
    combine: Prompt | Code
    exchange: Prompt | None = None  # merges two results and cuts them in two again
    part_sizes: Sequence[int] = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
    fan_ins: Sequence[int]
    training_sizes = range(1, 33)
    votes = True
    # A plan with less chance than this is refused. It is 0 where a result that is partly wrong still has its uses.
    least_chance = 0.0

    @abstractmethod
    def read(self, given: Value) -> Value:
        """The input, from a file's text or from the same as data. Raises InputError."""

    @abstractmethod
    def example(self, size: int, random: Random) -> Value:
        """A made-up input."""

    @abstractmethod
    def of_nothing(self) -> Value:
        """The result for an input of size 0, or InputError."""

    def size(self, value: Value) -> int:
        return len(value)

    def split(self, value: Value, most: int) -> Iterator[Value]:
        return chunks(value, most)

    def unlike_examples(self, value: Value) -> str:
        """Why a table that was measured on `example`s may not hold for this input."""
        return ""

    def scores(self, value: Value, result: Value) -> dict[str, float]:
        """For a task that has no single right result."""
        return {}

    @property
    def evaluation_sizes(self) -> range:
        sizes = self.training_sizes
        return range(sizes.start, 2 * sizes[-1] + 1, sizes.step)

    @property
    def fingerprint(self) -> str:
        """Changes when the task does, and its table may no longer hold."""
        prompts = [each for each in (self.solve, self.combine) if isinstance(each, Prompt)]
        return fingerprint([(prompt.instruction, prompt.shots) for prompt in prompts])
