"""Adds up a list of numbers. The model adds the partial sums too."""

from dataclasses import replace
from random import Random

from reckon_methods.graphs.operations import Prompt, Value, Values
from reckon_methods.graphs.tasks import prompts
from reckon_methods.graphs.tasks.numbers import Number, exact, number_in_reply, read_numbers, unlike_digits
from reckon_methods.graphs.tasks.task import Task


def terms(inputs: Values) -> list[Number]:
    """A partial sum counts as a list of one."""
    return [number for each in inputs for number in (each if isinstance(each, list) else [each])]


def rotated(inputs: Values, random: Random) -> Values:
    numbers = terms(inputs)
    first = random.randrange(1, max(len(numbers), 2))
    return [numbers[first:] + numbers[:first]]


def _show(inputs: Values) -> str:
    return "+".join(f"({term})" if term < 0 else str(term) for term in terms(inputs)) + "="


def _fault(inputs: Values, outputs: Values) -> str:
    numbers, total = terms(inputs), outputs[0]
    if not len(numbers) * exact(min(numbers)) <= exact(total) <= len(numbers) * exact(max(numbers)):
        return "the total is out of range"
    if all(isinstance(number, int) for number in numbers) and total % 2 != sum(number % 2 for number in numbers) % 2:
        return "the total has the wrong parity"
    return ""


class Sum(Task):
    name = "sum"
    unit = "numbers"
    solve = Prompt(
        "sum",
        *prompts.SUM,
        show=_show,
        read=lambda reply, inputs: [number_in_reply(reply)],
        check=_fault,
        vary=rotated,
        shortcut=lambda inputs: numbers if len(numbers := terms(inputs)) == 1 else None,
        tokens=16,
        tokens_a_character=0.5,
    )
    combine = replace(solve, name="add")
    fan_ins = (2, 3, 4, 8, 16)
    least_chance = 0.25

    def read(self, given: Value) -> Value:
        return read_numbers(given)

    def example(self, size: int, random: Random) -> Value:
        return random.choices(range(10), k=size)

    def of_nothing(self) -> Value:
        return 0

    def unlike_examples(self, value: Value) -> str:
        return unlike_digits(value)
