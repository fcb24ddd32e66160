"""Sorts a list of numbers. The model merges the sorted parts too."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from random import Random

from reckon_methods.graphs.operations import Prompt, Value, Values
from reckon_methods.graphs.tasks import prompts
from reckon_methods.graphs.tasks.numbers import numbers_in_reply, read_numbers, unlike_digits
from reckon_methods.graphs.tasks.sums import rotated, terms
from reckon_methods.graphs.tasks.task import Task


def _fault(inputs: Values, outputs: Values) -> str:
    if Counter(terms(inputs)) != Counter(terms(outputs)):
        return "numbers were lost or added"
    return "the list is out of order" if any(left > right for left, right in pairwise(terms(outputs))) else ""


def _cut_again(reply: str, inputs: Values) -> Values:
    merged = numbers_in_reply(reply)
    return [merged[: len(inputs[0])], merged[len(inputs[0]) :]]


class Sort(Task):
    name = "sort"
    unit = "numbers"
    solve = Prompt(
        "sort",
        *prompts.SORT,
        show=lambda inputs: str(terms(inputs)),
        read=lambda reply, inputs: [numbers_in_reply(reply)],
        check=_fault,
        vary=rotated,
        shortcut=lambda inputs: inputs if len(inputs) == len(inputs[0]) == 1 else None,
        tokens=16,
        tokens_a_character=1.1,
    )
    combine = replace(solve, name="merge")
    exchange = replace(combine, read=_cut_again)
    fan_ins = (2,)
    votes = False  # the check is exact
    least_chance = 0.05

    def read(self, given: Value) -> Value:
        return read_numbers(given)

    def example(self, size: int, random: Random) -> Value:
        return random.choices(range(10), k=size)

    def of_nothing(self) -> Value:
        return []

    def unlike_examples(self, value: Value) -> str:
        return unlike_digits(value)
