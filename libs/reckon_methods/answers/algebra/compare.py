"""Compares two answers part by part."""

import re
from collections.abc import Sequence

from reckon_methods.answers.algebra.formulas import same_expression, same_relation
from reckon_methods.answers.algebra.intervals import as_intervals, same_real_set
from reckon_methods.answers.algebra.latex import respell
from reckon_methods.answers.algebra.shapes import Group, Relation, Shape, shape_of
from reckon_methods.answers.plain import compare_plainly

# What may stand before "=" to name a value: x, a_1, f'(x), \angle ABC, area, |PQ|, \overline{AB}, P(A|B), dy/dx.
_SYMBOL = (
    r"(?:\\(?:overline|vec|hat|bar|overrightarrow|widehat) ?\{[a-zA-Z ]+\}|(?:\\?[a-zA-Z]++(?:_\d|_\{\d\})? ?){1,5}+)"
    r"(?:_\{[^{}]*\}|_\w)?'{0,3} ?(?:\(-?[\w,|=\\ ]*\)|\[\w\])?"
)
_NAME = re.compile(
    rf"{_SYMBOL}(?:(?:/|:|\\cdot) ?{_SYMBOL})?|\\frac\{{{_SYMBOL}\}}\{{{_SYMBOL}\}}|\[[A-Z]{{3,}}\]"
    rf"|(?:\\?\||\\lvert) ?(?!x ?\|){_SYMBOL}(?:\\?\||\\rvert)"
)
_ARITHMETIC = re.compile(r"(?:[^a-zA-Z]|\\(?:frac|sqrt|cdot|times|div|pi|binom))+")


def equivalent(a: str, b: str) -> bool:
    """Whether two tidied answers mean the same."""
    a, b = respell(a), respell(b)
    if _same(shape_of(a), shape_of(b)):
        return True
    # "2,100" is one number, except next to a list.
    if ("," in a and "," in b) and any(re.fullmatch(r"-?\d+(?:,\d{3})+", text) for text in (a, b)):
        return _same(shape_of(a.replace(",", ", ")), shape_of(b.replace(",", ", ")))
    return False


def _same(a: Shape, b: Shape) -> bool:
    if a == b:
        return True
    if isinstance(a, str) and isinstance(b, str):
        plain = compare_plainly(a, b)
        return same_expression(a, b) if plain is None else plain
    if isinstance(a, Relation) and isinstance(b, Relation) and _same_relation(a, b):
        return True
    if isinstance(a, Group) and isinstance(b, Group) and (_same_group(a, b) or _same_group(b, a)):
        return True
    return _restates(a, b) or _restates(b, a) or _same_region(a, b)


def _restates(a: Shape, b: Shape) -> bool:
    """Whether `a` is `b` with a name in front ("x = 3") or with set braces around it."""
    if isinstance(a, Group):
        return a.kind == "set" and len(a.items) == 1 and not _is(b, "set") and _same(a.items[0], b)
    if not isinstance(a, Relation) or isinstance(b, Relation) or not set(a.signs) <= {"=", r"\in"}:
        return False
    match a.sides, b:
        case (Group("()", names), Group("()", values)), Group("list", (Relation(), *_) as items):
            # "(x, y) = (1, 2)" against "y = 2, x = 1"
            return _same_items([Relation(pair, ("=",)) for pair in zip(names, values, strict=True)], items)
    return _is_name(a.sides[0]) and _same(a.sides[-1], b)


def _is_name(shape: Shape) -> bool:
    if isinstance(shape, Group):
        return all(map(_is_name, shape.items))
    return isinstance(shape, str) and len(shape) < 200 and bool(_NAME.fullmatch(shape) or _ARITHMETIC.fullmatch(shape))


def _is(shape: Shape, kind: str) -> bool:
    return isinstance(shape, Group) and shape.kind == kind


def _same_relation(a: Relation, b: Relation) -> bool:
    if set(a.signs + b.signs) <= {"=", r"\in"}:
        a, b = (Relation((r.sides[0], r.sides[-1]), ("=",)) for r in (a, b))
    if a.signs != b.signs:
        return False
    if _in_order(a.sides, b.sides):
        return True
    match a.sides, b.sides:
        case (str(left_a), str(right_a)), (str(left_b), str(right_b)):
            return same_relation((left_a, right_a), (left_b, right_b), ordered=a.signs[0] in ("<", r"\le"))
    return False


def _same_group(a: Group, b: Group) -> bool:
    if a.kind == "set" and b.kind in ("set", "list"):
        return all(
            any(_same(x, y) for y in those) for these, those in [(a.items, b.items), (b.items, a.items)] for x in these
        )
    if a.kind == b.kind:
        return _same_items(a.items, b.items) if a.kind in ("list", "union") else _in_order(a.items, b.items)
    if (a.kind, b.kind) in (("list", "()"), ("matrix", "[]"), ("row", "[]")):
        return _in_order(a.items, b.items)
    # A program prints its solutions in square brackets, but two numbers in them are an interval.
    is_printed_list = b.kind == "[]" and (len(b.items) > 2 or isinstance(b.items[0], Group))
    return a.kind == "list" and is_printed_list and _same_items(a.items, b.items)


def _same_region(a: Shape, b: Shape) -> bool:
    """Whether inequalities, intervals and unions describe the same real numbers."""
    x, y = as_intervals(a), as_intervals(b)
    if not x or not y or (x.variable and y.variable and x.variable != y.variable):
        return False
    return same_real_set(x, y)


def _in_order(a: Sequence[Shape], b: Sequence[Shape]) -> bool:
    return len(a) == len(b) and all(map(_same, a, b))


def _same_items(a: Sequence[Shape], b: Sequence[Shape]) -> bool:
    """The same items in any order, each as often."""
    if len(a) != len(b):
        return False
    unmatched = list(b)
    for item in sorted(a, key=lambda item: item not in b):  # identical items pair up first, at no cost
        match = item if item in unmatched else next((other for other in unmatched if _same(item, other)), None)
        if match is None:
            return False
        unmatched.remove(match)
    return True
