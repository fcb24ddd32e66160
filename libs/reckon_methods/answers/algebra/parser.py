"""math-verify's LaTeX parser, without its guesses and without a way to run text."""

import importlib
import re
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy
from latex2sympy2_extended.latex2sympy2 import ConversionConfig, _Latex2Sympy
from sympy.parsing import sympy_parser

from reckon_methods.answers.algebra.latex import repair

Formula = Any  # sympy has no type annotations

_LITERAL = re.compile(r"-?(?:\d++/\d++|(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d{1,4})?)")
# What the parser would misread: "1 2" as one value, f'(x) as f(x), 101_2 as 101, 3:45 as a quotient.
_UNREADABLE = re.compile(r"\d \d|'|\d_|\d:\d\d")


def forbid_evaluation() -> None:
    """Leaves sympy no way to run text.

    Whenever a string reaches a sympy constructor, sympify hands it to parse_expr, which hands it to eval.
    Only numerals and names need that route. Reading numerals as exact fractions also keeps out floats,
    which math-verify would round to six places.
    """

    def read_token(text: str, *_: object, **__: object) -> Formula:
        if _LITERAL.fullmatch(text):
            return sympy.Rational(*Fraction(text).as_integer_ratio())
        if text.isidentifier():
            return sympy.Symbol(text)
        raise ValueError("only numerals and names are read")

    def refuse(*_: object) -> None:
        raise ValueError("no code is run")

    sympy_parser.parse_expr = sympy_parser.eval_expr = read_token
    # The other route: lambdify prints an expression, names included, and runs the result.
    vars(importlib.import_module("sympy.utilities.lambdify")).update(exec=refuse, eval=refuse)


class _Parser(_Latex2Sympy):  # type: ignore[misc]
    def convert_postfix_list(self, arr: list[Any], i: int = 0) -> Formula:
        """Factors side by side multiply. The base class takes 2(3) for a mixed number and makes it 5."""
        factors = [self.convert_postfix(factor) for factor in arr[i:]]
        if all(isinstance(factor, sympy.Expr) for factor in factors):
            return sympy.Mul(*factors, evaluate=False)
        return super().convert_postfix_list(arr, i)


@lru_cache(maxsize=512)
def parse(text: str) -> Formula | None:
    """The expression that all of `text` is. math_verify.parse would settle for any part that it can read."""
    latex = repair(text)
    if _UNREADABLE.search(latex):
        return None
    try:
        formula = _Parser(is_real=True, config=ConversionConfig(lowercase_symbols=False)).parse(latex)
    except MemoryError:
        raise
    except Exception:  # the parser raises nothing narrower
        return None
    if not isinstance(formula, sympy.Expr):
        return None
    return formula.xreplace({sympy.Symbol("i", real=True): sympy.I})
