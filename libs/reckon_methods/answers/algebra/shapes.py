"""Splits an answer into its lists, tuples, intervals and relations, down to single expressions.

The parser's own reading loses the kind of bracket, repeated items and an equation's left side.
"""

import re
from dataclasses import dataclass

from reckon_methods.answers.algebra.latex import closing_bracket
from reckon_methods.answers.numerals import read_number


@dataclass(frozen=True)
class Group:
    kind: str
    """"list", "set", "union", "matrix", "row", or the brackets of a tuple or an interval, such as "[)"."""
    items: tuple["Shape", ...]


@dataclass(frozen=True)
class Relation:
    sides: tuple["Shape", ...]
    signs: tuple[str, ...]


Shape = str | Group | Relation

_END = r"(?![a-zA-Z])"
_LIST = re.compile(r"[,;] ?(?:(?:and|or) )?| (?:and|or) ")
_SIGN = re.compile(rf"[=<>]|\\(?:le|ge|ne|in|approx){_END}")
_UNION = re.compile(rf"\\cup{_END}")
_MATRIX = re.compile(r"[(\[]? ?\\begin\{([pb]?matrix|array)\}(?:\{[lcr]+\})?(.*)\\end\{\1\} ?[)\]]?")
_MIRRORED = {">": "<", r"\ge": r"\le"}


def shape_of(text: str) -> Shape:
    text = text.strip()
    if read_number(text):
        return text
    if matrix := _MATRIX.fullmatch(text):
        rows = [tuple(map(shape_of, row.split("&"))) for row in matrix[2].split("\\\\") if row.strip()]
        if len(rows) == 1 or all(len(row) == 1 for row in rows):
            return Group("()", tuple(cell for row in rows for cell in row))
        return Group("matrix", tuple(Group("row", row) for row in rows))
    if len(items := _items(text)) > 1:
        return Group("list", tuple(map(shape_of, items)))
    sides, signs = _split(text, _SIGN)
    if signs:
        return _relation(sides, signs)
    if len(parts := _split(text, _UNION)[0]) > 1:
        return Group("union", tuple(map(shape_of, parts)))
    return _bracketed(text)


def _items(text: str) -> list[str]:
    items = []
    for item in _split(text, _LIST)[0]:
        if len(_split(item, re.compile(rf"\\pm{_END}"))[1]) == 1 or re.match(r" ?(?:\w ?= ?)?\\frac.*\\pm", item):
            items += [re.sub(rf"\\pm{_END}", sign, item) for sign in "+-"]
        else:
            items.append(item)
    return items


def _relation(sides: list[str], signs: list[str]) -> Shape:
    if signs[-1] == r"\approx":  # "\sqrt{2} \approx 1.41" gives its exact value first
        if len(sides) == 2 and re.fullmatch(r"[a-zA-Z]", sides[0].strip()):
            signs = ["="]
        else:
            sides, signs = sides[:-1], signs[:-1]
    if not signs:
        return shape_of(sides[0])
    if all(sign in _MIRRORED for sign in signs):
        sides, signs = sides[::-1], [_MIRRORED[sign] for sign in reversed(signs)]
    return Relation(tuple(map(shape_of, sides)), tuple(signs))


def _bracketed(text: str) -> Shape:
    if text in (r"\emptyset", r"\{\}", "{}"):
        return Group("set", ())
    opening = 1 if text.startswith(r"\{") else 0
    if not text or text[opening] not in "([{" or closing_bracket(text, opening) != len(text) - 1:
        return text
    brackets, inside = text[opening] + text[-1], text[opening + 1 : -1].removesuffix("\\")
    # Inside brackets a comma separates, even in (1,200), unless spaced commas do the separating.
    separator = re.compile(", ") if ", " in inside and re.search(r"\d,\d{3}(?!\d)", inside) else _LIST
    items = _items(inside) if brackets == "{}" else _split(inside, separator)[0]
    if brackets == "{}" and (opening or len(items) > 1):
        return Group("set", tuple(map(shape_of, items)))
    if len(items) > 1:
        return Group(brackets, tuple(map(shape_of, items)))
    return shape_of(inside) if brackets in ("()", "[]", "{}") else text


def _split(text: str, separator: re.Pattern[str]) -> tuple[list[str], list[str]]:
    """The parts between the separators that lie outside all brackets, and those separators."""
    parts, separators = [], []
    depth = start = 0
    for position, character in enumerate(text):
        if not depth and position >= start and (match := separator.match(text, position)):
            parts.append(text[start:position])
            separators.append(match[0])
            start = match.end()
        depth += (character in "([{") - (character in ")]}")
    return [*parts, text[start:]], separators
