"""Reads inequalities, intervals and their unions as sets of real numbers."""

import re
from dataclasses import dataclass

import sympy

from reckon_methods.answers.algebra.parser import Formula, parse
from reckon_methods.answers.algebra.shapes import Group, Relation, Shape

_VARIABLE = re.compile(r"[a-zA-Z]|\\(?:theta|alpha|beta|lambda|omega)")


@dataclass(frozen=True)
class Region:
    points: Formula
    variable: str = ""


def as_intervals(shape: Shape) -> Region | None:
    match shape:
        case Group("()" | "(]" | "[)" | "[]" as kind, (str(low), str(high))):
            return _interval(low, high, kind[0] == "(", kind[1] == ")")
        case Group("set", items) if items:
            points = [parse(item) if isinstance(item, str) else None for item in items]
            return None if None in points else Region(sympy.FiniteSet(*(p.doit() for p in points if p is not None)))
        # A list of tuples is not a union of intervals, but a list of inequalities is.
        case Group(kind, items) if kind == "union" or (kind == "list" and all(isinstance(i, Relation) for i in items)):
            return _union(items, alternatives=kind == "list")
        case Relation((str(name), region), ("\\in",)) if inner := as_intervals(region):
            return Region(inner.points, name)
        case Relation(sides, signs) if all(isinstance(side, str) for side in sides):
            return _inequality([str(side) for side in sides], signs)
    return None


def same_real_set(a: Region, b: Region) -> bool:
    return bool(a.points == b.points or a.points.symmetric_difference(b.points).is_empty)


def _union(items: tuple[Shape, ...], *, alternatives: bool) -> Region | None:
    parts = [part for item in items if (part := as_intervals(item))]
    if len(parts) < len(items) or len({part.variable for part in parts}) > 1:
        return None
    sets = [part.points for part in parts]
    # Inequalities that overlap must hold together ("x > 0, x < 1"); those that do not are alternatives.
    if alternatives and (common := sympy.Intersection(*sets)).is_empty is False:
        return Region(common, parts[0].variable)
    return Region(sympy.Union(*sets), parts[0].variable)


def _inequality(sides: list[str], signs: tuple[str, ...]) -> Region | None:
    strict = [sign == "<" for sign in signs]
    is_bound = set(signs) <= {"<", r"\le"}
    match sides:
        case [low, name, high] if is_bound and _VARIABLE.fullmatch(name):
            return _interval(low, high, strict[0], strict[1], name)
        case [name, high] if is_bound and _VARIABLE.fullmatch(name):
            return _interval(r"-\infty", high, True, strict[0], name)
        case [low, name] if is_bound and _VARIABLE.fullmatch(name):
            return _interval(low, r"\infty", strict[0], True, name)
        case [name, value] if _VARIABLE.fullmatch(name) and (point := parse(value)) is not None:
            single = sympy.FiniteSet(point.doit())
            if signs == (r"\ne",):
                return Region(sympy.Interval(-sympy.oo, sympy.oo) - single, name)
            return Region(single, name) if signs == ("=",) else None
    return None


def _interval(low: str, high: str, low_open: bool, high_open: bool, variable: str = "") -> Region | None:
    ends = [end.doit() for text in (low, high) if isinstance(end := parse(text), sympy.Expr)]
    if len(ends) < 2 or not all(end.is_extended_real for end in ends):
        return None
    # sympy would empty the point (3, 2), and quietly open [-\infty, 0).
    if (ends[1] - ends[0]).is_extended_positive is False:
        return None
    if (ends[0].is_infinite and not low_open) or (ends[1].is_infinite and not high_open):
        return None
    return Region(sympy.Interval(*ends, low_open, high_open), variable)
