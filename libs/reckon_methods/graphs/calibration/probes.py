"""What calibration measures for a task, and how it makes up a trial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import NamedTuple

from reckon_methods.graphs.operations import Prompt, Score, Values
from reckon_methods.graphs.paper.operations import steps_of
from reckon_methods.graphs.table import row_name
from reckon_methods.graphs.tasks.task import Task
from reckon_methods.graphs.tries import RETRY, SAMPLE_ONCE, Tries
from reckon_methods.graphs.truth import ANSWERS, is_right

# How many items lie behind each of the results that are combined. A partial sum grows with this.
_BEHIND = {
    "sum": (2, 4, 8, 16, 64, 512, 8192),
    "sort": (2, 3, 4, 6, 8, 16, 32, 64),
    "keywords": (16, 128, 1024),
    "merge-docs": (1, 2, 4, 8),
}


class Trial(NamedTuple):
    inputs: Values
    score: Score


@dataclass(frozen=True)
class Probe:
    """One row of a table, at rising sizes."""

    prompt: Prompt
    inputs: int
    sizes: Sequence[int]
    draw: Callable[[int, Random], Trial]
    tries: Tries = RETRY

    @property
    def name(self) -> str:
        return row_name(self.prompt.name, self.inputs)


def default_probes(task: Task) -> list[Probe]:
    score = partial(is_right, task.name)

    def results(count: int, size: int, random: Random) -> Trial:
        return _made_up(task, count, True, score, size // count, random)

    probes = [Probe(task.solve, 1, task.part_sizes, partial(_made_up, task, 1, False, score))]
    if isinstance(task.combine, Prompt):
        for count in task.fan_ins:
            sizes = [count * size for size in _BEHIND[task.name] if size * count <= 2**16]
            probes.append(Probe(task.combine, count, sizes, partial(results, count)))
    return probes


def paper_probes(task: Task) -> list[Probe]:
    return [
        Probe(
            step.operation,
            step.inputs,
            task.part_sizes,
            partial(_made_up, task, step.inputs, step.takes == "result", step.score),
            SAMPLE_ONCE,
        )
        for step in steps_of(task.name)
        if isinstance(step.operation, Prompt) and step.score
    ]


def _made_up(task: Task, count: int, solved: bool, score: Score, size: int, random: Random) -> Trial:
    parts = [task.example(size, random) for _ in range(count)]
    return Trial([ANSWERS[task.name](part) for part in parts] if solved else parts, score)
