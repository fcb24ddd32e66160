"""Tells from a first attempt whether more attempts could be compared with it, and whether code could help."""

import re
from enum import Enum, auto

from reckon_methods.answers import states_an_answer
from reckon_methods.answers.plain import Kind, kind_of
from reckon_methods.steps import Attempt

_WORD = re.compile(r"(?<![\\\w])[^\W\d_]{2,}+")
_ARITHMETIC = re.compile(r"=|[0-9] *+[+*\u00d7] *+\$?[0-9]|[0-9] [-/x] \$?[0-9]")
_MOST_WORDS = 4


class Sort(Enum):
    OPEN = auto()
    """An explanation, a poem, a function: there is nothing to vote on."""
    NAMED = auto()
    """A choice, a yes or no, or a few words."""
    COMPUTED = auto()
    """A number or an expression."""


def sort_of(first: Attempt) -> Sort:
    calculates = bool(_ARITHMETIC.search(first.text))
    if "```" in first.text:  # the code is the answer
        return Sort.OPEN
    if first.answer is None:
        return Sort.COMPUTED if first.cut_off and calculates else Sort.OPEN
    # An answer that the model did not mark may be just the last number in an essay.
    if not calculates and not states_an_answer(first.text):
        return Sort.OPEN
    kind, words = kind_of(first.answer), len(_WORD.findall(first.answer))
    if kind is Kind.NUMBER or (kind is Kind.OTHER and not words):
        return Sort.COMPUTED
    return Sort.NAMED if words <= _MOST_WORDS else Sort.OPEN
