"""Reads lists and objects inside a cell, whether they are stored as such or written out as text."""

import ast
import contextlib
import json
import math
import re
import warnings
from collections.abc import Sequence

from reckon_methods.datasets.columns import column_key

_STRUCTURE_START = re.compile(r"""\s*+(?:\[\s*+[\[{"'\]\d]|\{\s*+["'])""")
_LIST_INDEX = re.compile(r"[0-9]{1,9}")
_MAX_LITERAL_LENGTH = 2**20  # Python's parser takes about 100 times a literal's size in memory
# numpy prints an array of strings as array([...], dtype=object), and one of objects without commas.
_NUMPY_SYNTAX = re.compile(
    r"""('(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")|array(?=\()|,\s*+dtype=[^()]{1,20}+|(?<=\})(\s++)(?=\{)"""
)


def is_empty(value: object) -> bool:
    """Return whether a cell has no value: null, pandas' NaN, blank text, or an empty list or object."""
    if isinstance(value, float):
        return math.isnan(value)
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, list | dict) and not value)


def parse_structure(value: object) -> object:
    """Parse the JSON or Python text that a CSV cell holds for a list or an object. Return other values as they are."""
    if not isinstance(value, str) or not _STRUCTURE_START.match(value):
        return value
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(value)
    if len(value) <= _MAX_LITERAL_LENGTH:
        literal = _NUMPY_SYNTAX.sub(lambda match: match[1] or ("," if match[2] else ""), value.strip())
        with (
            contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return ast.literal_eval(literal)
    return value


def get_nested_value(value: object, path: Sequence[str]) -> object:
    """Follow `path`, which holds column keys and list indices. Return None where it leads nowhere."""
    for key in path:
        match parse_structure(value):
            case dict() as fields:
                value = next((item for name, item in fields.items() if column_key(str(name)) == key), None)
            case list() as items if _LIST_INDEX.fullmatch(key) and int(key) < len(items):
                value = items[int(key)]
            case _:
                return None
    return value
