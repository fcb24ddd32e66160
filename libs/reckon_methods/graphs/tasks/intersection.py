"""Finds the numbers that two sets have in common."""

from collections.abc import Iterator
from itertools import product
from random import Random

from reckon_methods.errors import InputError
from reckon_methods.graphs.layers import chunks
from reckon_methods.graphs.operations import Code, Prompt, Value, Values
from reckon_methods.graphs.tasks import prompts
from reckon_methods.graphs.tasks.numbers import as_data, numbers_in_reply, read_numbers, read_rows
from reckon_methods.graphs.tasks.sums import terms
from reckon_methods.graphs.tasks.task import MOST_PARTS, Task


def _fault(inputs: Values, outputs: Values) -> str:
    """It cannot tell that a number was left out."""
    return "" if all(number in each for number in outputs[0] for each in inputs[0]) else "a number is not in both sets"


class Intersect(Task):
    name = "intersect"
    unit = "numbers in the larger set"
    solve = Prompt(
        "intersect",
        *prompts.INTERSECT,
        show=lambda inputs: "A = {}\nB = {}".format(*inputs[0]),
        read=lambda reply, inputs: [sorted(set(numbers_in_reply(reply)))],
        check=_fault,
        vary=lambda inputs, random: [[random.sample(each, len(each)) for each in random.sample(inputs[0], 2)]],
        tokens=8,
        tokens_a_character=0.5,
    )
    combine = Code("union", lambda results: [sorted(set(terms(results)))])
    fan_ins = (MOST_PARTS,)
    least_chance = 0.01

    def read(self, given: Value) -> Value:
        given = as_data(given)
        sets = read_rows(given, labelled=2)[1] if isinstance(given, str) else given
        if not isinstance(sets, list) or len(sets) != 2:
            raise InputError("the input must be two sets of numbers: one on each line, in two files, or as two lists")
        return [list(dict.fromkeys(read_numbers(each))) for each in sets]

    def example(self, size: int, random: Random) -> Value:
        # From 64 numbers at least, since a small part of large sets has little in common with another.
        return [random.sample(range(max(2 * size, 64)), size) for _ in range(2)]

    def of_nothing(self) -> Value:
        return []

    def size(self, value: Value) -> int:
        return max(map(len, value)) if all(value) else 0

    def split(self, value: Value, most: int) -> Iterator[Value]:
        """Each piece of one set meets each piece of the other, so that no prompt is larger than those measured."""
        return map(list, product(chunks(value[0], most), chunks(value[1], most)))
