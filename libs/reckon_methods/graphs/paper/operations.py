"""The paper's operations for each of its tasks, with the score operation that follows each prompt."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from reckon_methods.errors import InputError
from reckon_methods.graphs.layers import Kind
from reckon_methods.graphs.operations import Code, KeepBest, Operation, Prompt, Score, UnreadableError, Values
from reckon_methods.graphs.tasks import prompts, texts
from reckon_methods.graphs.tasks.documents import MergeDocuments
from reckon_methods.graphs.tasks.intersection import Intersect
from reckon_methods.graphs.tasks.keywords import Keywords
from reckon_methods.graphs.tasks.numbers import numbers_in_reply
from reckon_methods.graphs.tasks.sorting import Sort
from reckon_methods.graphs.tasks.sums import Sum, terms
from reckon_methods.graphs.truth import is_right

_BRANCHES = 5  # the paper's 10 for keywords is more than its limit on breadth


@dataclass(frozen=True)
class Step:
    """An operation and its wiring. A kind of None takes any thought, or gives what it took."""

    operation: Operation
    takes: Kind | None
    gives: Kind | None
    inputs: int
    sizes: Callable[[Sequence[int]], tuple[int, ...]]
    score: Score | None = None


def _two(parts: Sequence[str]) -> Sequence[str]:
    if len(parts) != 2:
        raise UnreadableError("it does not have two parts")
    return parts


def _lists_rejoin(inputs: Values, outputs: Values) -> bool:
    first, second = outputs
    balanced = abs(len(first) - len(second)) <= max(len(inputs[0]) / 4, 1)
    return balanced and sorted(first + second) == sorted(inputs[0])


def _texts_rejoin(inputs: Values, outputs: Values) -> bool:
    shorter, longer = sorted(map(len, outputs))
    return shorter >= longer / 4 and "".join(" ".join(outputs).split()) == "".join(inputs[0].split())


def _halve_first_set(inputs: Values) -> Values:
    first, second = inputs[0]
    middle = (len(first) + 1) // 2
    return [[first[:middle], second], [first[middle:], second]]


def _split(operation: Operation, score: Score | None = None) -> Step:
    return Step(operation, "input", "input", 1, lambda sizes: ((sizes[0] + 1) // 2, sizes[0] // 2), score)


def _work(task: str, operation: Operation, inputs: int = 1, *, to_one: bool = False) -> Step:
    """Solves a part, or combines two results."""
    takes: Kind = "input" if inputs == 1 else "result"
    return Step(
        operation, takes, "result", inputs, lambda sizes: (1 if to_one else sum(sizes),), partial(is_right, task)
    )


_SPLIT_LIST = Prompt(
    "split",
    *prompts.SPLIT_LIST,
    show=lambda inputs: str(inputs[0]),
    read=lambda reply, inputs: list(map(numbers_in_reply, _two(re.findall(r"\[[^\[\]]+\]", reply)))),
    tokens_a_character=1.1,
)
_SPLIT_TEXT = Prompt(
    "split",
    *prompts.SPLIT_TEXT,
    show=lambda inputs: inputs[0],
    read=lambda reply, inputs: _two(texts.lines(reply)),
    tokens_a_character=0.4,
)
_CONCATENATE = Prompt(
    "merge",
    *prompts.CONCATENATE,
    show=lambda inputs: "\n".join(str(terms([each])) for each in inputs),
    read=lambda reply, inputs: [numbers_in_reply(reply)],
    check=lambda inputs, outputs: "" if outputs[0] else "the list is empty",
    tokens_a_character=1.1,
)
_IMPROVE = replace(MergeDocuments.solve, name="improve", instruction=prompts.IMPROVE)
_BEST_OF = (
    Step(Code("branch", lambda inputs: [*inputs] * _BRANCHES), None, None, 1, lambda sizes: (sizes[0],) * _BRANCHES),
    Step(KeepBest(), "result", "result", _BRANCHES, lambda sizes: (sizes[0],)),
)

_STEPS = {
    "sum": (
        _work("sum", Sum.solve, to_one=True),
        _split(_SPLIT_LIST, _lists_rejoin),
        Step(_CONCATENATE, None, "input", 2, lambda sizes: (sum(sizes),), lambda ins, outs: terms(ins) == outs[0]),
    ),
    "sort": (_work("sort", Sort.solve), _split(_SPLIT_LIST, _lists_rejoin), _work("sort", Sort.combine, 2), *_BEST_OF),
    "intersect": (
        _work("intersect", Intersect.solve),
        _split(Code("split", _halve_first_set)),
        replace(_work("intersect", Intersect.combine, 2), score=None),
        *_BEST_OF,
    ),
    "keywords": (
        _work("keywords", Keywords.solve),
        _split(_SPLIT_TEXT, _texts_rejoin),
        _work("keywords", replace(Keywords.combine, name="merge"), 2),
        *_BEST_OF,
    ),
    "merge-docs": (
        _work("merge-docs", MergeDocuments.solve, to_one=True),
        replace(_work("merge-docs", _IMPROVE), takes="result"),
        *_BEST_OF,
    ),
}


def steps_of(task: str) -> Sequence[Step]:
    if task not in _STEPS:
        raise InputError(f"the paper's mode has only the paper's tasks: {', '.join(_STEPS)}")
    return _STEPS[task]
