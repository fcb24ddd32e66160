"""The built-in tasks' true answers. Only calibration and the paper's mode may import this."""

import re
from collections import Counter
from collections.abc import Callable

from reckon_methods.graphs.countries import COUNTRIES
from reckon_methods.graphs.operations import Value, Values
from reckon_methods.graphs.tasks import texts
from reckon_methods.graphs.tasks.documents import quality_fault
from reckon_methods.graphs.tasks.numbers import exact
from reckon_methods.graphs.tasks.sums import terms

_COUNTRY = re.compile(rf"\b(?:{'|'.join(sorted(COUNTRIES, key=len, reverse=True))})\b")

ANSWERS: dict[str, Callable[[Value], Value]] = {
    "sum": sum,
    "sort": sorted,
    "intersect": lambda sets: sorted(set(sets[0]) & set(sets[1])),
    "keywords": lambda text: dict(Counter(_COUNTRY.findall(text))),
    "merge-docs": lambda documents: " ".join(dict.fromkeys(texts.sentences("\n\n".join(documents)))),
}


def is_right(task: str, inputs: Values, outputs: Values) -> bool:
    """Whether an operation that solves one part, or combines results, did so."""
    if task == "merge-docs":
        return not quality_fault(inputs, outputs)
    if task == "sum":
        return sum(map(exact, terms(inputs))) == exact(outputs[0])
    if task == "sort":
        return bool(sorted(terms(inputs)) == outputs[0])
    if task == "keywords" and isinstance(inputs[0], dict):
        return bool(sum(map(Counter, inputs), Counter[str]()) == outputs[0])
    return bool(ANSWERS[task](inputs[0]) == outputs[0])
