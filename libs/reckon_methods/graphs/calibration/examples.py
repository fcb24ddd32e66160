"""Trials for a user's task, made from the examples in its file."""

from collections.abc import Sequence
from functools import partial
from random import Random

from reckon_methods.errors import InputError
from reckon_methods.graphs.calibration.probes import Probe, Trial
from reckon_methods.graphs.operations import Prompt, Value, Values
from reckon_methods.graphs.table import MOST_ITEMS
from reckon_methods.graphs.tasks import texts
from reckon_methods.graphs.tasks.custom import CustomTask

_LEAST_OVERLAP = 0.6

_Case = tuple[Values, Value]  # an input's units or the parts to combine, and the right output


def matches(result: Value, expected: Value) -> bool:
    """An item may have words around the expected ones, and a text must share most of its words."""
    if isinstance(expected, list):
        found = all(any(texts.mentions(item, wanted) for item in result) for wanted in expected)
        return found and all(any(texts.mentions(item, wanted) for wanted in expected) for item in result)
    if isinstance(expected, str):
        return texts.overlap(set(texts.words(result)), set(texts.words(expected))) >= _LEAST_OVERLAP
    return bool(result == expected)


def custom_probes(task: CustomTask) -> list[Probe]:
    solved = [(task.read(each.input), each.output) for each in task.file.examples if each.input]
    combined = [(each.parts, each.output) for each in task.file.examples if each.parts]
    if not solved:
        raise InputError("examples: calibration needs [[examples]] with an input and its output")
    if task.file.solve.reply == "list" or not isinstance(task.combine, Prompt):
        shortest = min(len(units) for units, _ in solved)
        sizes = sorted({shortest, *(size for size in task.part_sizes if size > shortest)})
        probes = [Probe(task.solve, 1, sizes, partial(_joined, task, solved))]
    else:  # only the model could say what two examples give together
        probes = [Probe(task.solve, 1, sorted({len(units) for units, _ in solved}), partial(_of_size, solved))]
    if isinstance(task.combine, Prompt):
        if not combined:
            raise InputError("examples: calibrating combine.prompt needs [[examples]] with parts and their output")
        for count in sorted({len(parts) for parts, _ in combined}):
            probes.append(Probe(task.combine, count, [MOST_ITEMS], partial(_of_parts, combined, count)))
    return probes


def _joined(task: CustomTask, cases: Sequence[_Case], size: int, random: Random) -> Trial:
    """Examples end to end, as many as fit, and none twice until all have been used."""
    units: list[str] = []
    outputs = []
    shortest = min(len(each) for each, _ in cases)
    while len(units) + shortest <= size:
        for more, output in random.sample(cases, len(cases)):
            if len(units) + len(more) <= size:
                units += more
                outputs.append(output)
    return _trial([units], task.join(outputs))


def _of_size(cases: Sequence[_Case], size: int, random: Random) -> Trial:
    units, output = random.choice([case for case in cases if len(case[0]) == size])
    return _trial([units], output)


def _of_parts(cases: Sequence[_Case], count: int, size: int, random: Random) -> Trial:
    return _trial(*random.choice([case for case in cases if len(case[0]) == count]))


def _trial(inputs: Values, expected: Value) -> Trial:
    return Trial(inputs, lambda _, outputs: matches(outputs[0], expected))
