"""Compares single expressions and relations, by way of math-verify."""

import re

import sympy
from math_verify import verify
from sympy.core.evalf import PrecisionExhausted

from reckon_methods.answers.algebra.latex import get_trailing_unit, repair
from reckon_methods.answers.algebra.parser import Formula, parse
from reckon_methods.answers.numerals import Number, read_number
from reckon_methods.answers.units import have_conflict


def same_expression(a: str, b: str) -> bool:
    number_a, number_b = read_number(a), read_number(b)
    unit_a, unit_b = (n.unit if n else get_trailing_unit(text) for n, text in ((number_a, a), (number_b, b)))
    if have_conflict(unit_a, unit_b):
        return False
    if number_a and not number_b:
        return _has_value(b, number_a)
    if number_b and not number_a:
        return _has_value(a, number_b)
    x, y = parse(a), parse(b)
    if x is None or y is None:
        return _spelling(a) == _spelling(b)
    # Compared as written first, so that a tower of powers equals itself without being worked out.
    return (x == y and not x.has(sympy.zoo, sympy.S.Zero)) or _same_value(x, y)


def same_relation(a: tuple[str, str], b: tuple[str, str], *, ordered: bool) -> bool:
    """Whether one pair of sides is the other, rearranged and scaled. An inequality may not change sign."""
    sides = [parse(side) for side in (*a, *b)]
    if not all(isinstance(side, sympy.Expr) for side in sides):
        return False
    left_a, right_a, left_b, right_b = (side.doit() for side in sides if side is not None)
    x, y = left_a - right_a, left_b - right_b
    if not x.free_symbols or not y.free_symbols:
        return _same_value(left_a, left_b) and _same_value(right_a, right_b)
    ratio = sympy.simplify(x / y)
    return bool(ratio.is_number and ratio.is_finite and (ratio.is_positive if ordered else ratio != 0))


def _spelling(text: str) -> str:
    return re.sub(r"(?<!\d) | (?!\d)|\.0*(?!\d)", "", repair(text))


def _has_value(text: str, number: Number) -> bool:
    if (formula := parse(text)) is None:
        return re.sub(r"_\{?\d+\}?$", "", text) == number.text  # the question names the base of 101_2
    value = sympy.Rational(*number.value.as_integer_ratio())
    if number.slack and (constant := formula.doit()).is_number:
        return bool(abs(constant - value).evalf(30) <= sympy.Rational(*number.slack.as_integer_ratio()))
    return _same_value(formula, value) or (number.percent and _same_value(formula, value / 100))


def _same_value(x: Formula, y: Formula) -> bool:
    x, y = x.doit(), y.doit()
    if x.has(sympy.nan, sympy.zoo) or y.has(sympy.nan, sympy.zoo):
        return False
    if x == y:
        return True
    difference = x - y
    # Simplifying is slow, and one sample point shows most differences.
    symbols = sorted(difference.free_symbols, key=str)
    sample = difference.xreplace({s: sympy.Rational(23 + 10 * i, 7 + i) for i, s in enumerate(symbols)})
    try:
        if (gap := sample.evalf(15, maxn=2000, strict=True)).is_number and gap.is_finite and not gap.is_zero:
            return False
    except PrecisionExhausted:
        if not symbols and not difference.has(sympy.floor, sympy.ceiling):
            return True  # constants that agree to 2,000 digits
    # Against zero, because math-verify counts any two tiny values as equal.
    return bool(verify(sympy.S.Zero, difference, timeout_seconds=None))
