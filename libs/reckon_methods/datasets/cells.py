"""Reads one cell as text, a list or an integer. A ValueError names the column and the fix."""

import ast
import contextlib
import datetime
import json
import math
import re
from decimal import Decimal

from reckon_methods.datasets.nested import is_empty, parse_structure
from reckon_methods.datasets.table import Row

_QUOTED = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
_PYTHON_LIST = re.compile(rf"\[\s*+(?:(?:{_QUOTED.pattern})\s*+,?\s*+)*+\]")  # numpy leaves out the commas
_INTEGER = re.compile(r"-?\d{1,9}(?:\.\d{0,20})?(?:[eE]\+?0?\d)?")


def as_text(value: object, column: str | None) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):  # NaN is pandas' empty cell
        return ""
    if isinstance(value, int | float | Decimal):
        return str(value)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        raise ValueError(
            f"{column!r} holds the date or time {value}, as a spreadsheet makes of 1/2 or 3:4; "
            "format the column as text and type the value again"
        )
    if not isinstance(value, str):
        raise ValueError(
            f"{column!r} holds a {type(value).__name__}; make it text, or name a part of it by a dotted path"
        )
    try:
        value.encode()
    except UnicodeEncodeError:  # JSON can spell it, but no request can carry it
        raise ValueError(f"{column!r} holds half of a surrogate pair; remove that escape") from None
    return value


def optional_text(row: Row, column: str | None) -> str:
    return as_text(row.get(column), column).strip()


def required_text(row: Row, column: str) -> str:
    if not (text := optional_text(row, column)):
        raise missing(column)
    return text


def as_list(value: object) -> list[object] | None:
    """A list, or the text that JSON or pandas writes for one in a CSV cell."""
    if isinstance(value, list):
        return value
    if not isinstance(value, str) or not (text := value.strip()).startswith("["):
        return None
    with contextlib.suppress(ValueError):
        return list(json.loads(text))
    if _PYTHON_LIST.fullmatch(text):
        with contextlib.suppress(ValueError, SyntaxError):
            return [ast.literal_eval(item) for item in _QUOTED.findall(text)]
    return items if isinstance(items := parse_structure(text), list) else None


def required_texts(row: Row, column: str) -> list[str]:
    if is_empty(value := row.get(column)) or (items := as_list(value)) == []:
        raise missing(column)
    if items is None:
        raise ValueError(f'{column!r} is not a list; write it as ["first", "second"]')
    texts = [as_text(item, column).strip() for item in items]
    if not all(texts):
        raise ValueError(f"item {texts.index('') + 1} of {column!r} is empty; fill it in")
    return texts


def as_integer(value: object) -> int | None:
    text = str(value) if isinstance(value, str | int | float) else ""
    text = text.replace("\u2212", "-").strip()
    return int(number) if _INTEGER.fullmatch(text) and (number := float(text)).is_integer() else None


def missing(column: str) -> ValueError:
    return ValueError(f"{column!r} is empty or missing; fill it in, or delete the row")
