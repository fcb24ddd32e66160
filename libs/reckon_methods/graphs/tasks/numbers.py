"""Reads lists of numbers, as people save them and as models write them."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from reckon_methods.errors import InputError
from reckon_methods.graphs.operations import UnreadableError, Value

Number = int | float

_NUMBER = re.compile(r"[-+]?(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?", re.ASCII)
_PLAIN = re.compile(r"-?[0-9]{1,29}")
_GAPS = re.compile(r"""[\s;|\[\](){}"'`]+""")
# 1,5 may be one and a half, and 1,234 over a thousand.
_ONE_OR_SEVERAL = re.compile(r"[-+]?[\d.]+,\d+|[-+]?\d{1,3}(,\d{3})+(\.\d+)?")
_SPACED_THOUSANDS = re.compile(r"\d[\u00a0\u202f'\u2019]\d{3}")
# As a cell of a column, these may be a negative amount and a number over a thousand.
_UNCLEAR_CELL = re.compile(r"""["\s]*(\([\d.]+\)|-?\d{1,3}(?: \d{3})+(?:\.\d+)?)[",;\s]*""")
# A digit, or what an export writes for a missing number. A heading has neither.
_DATA = re.compile(r"\d|^\W{0,4}(nan|n/?a|null|none|inf|infinity|#[a-z]+[!?])\W*$", re.IGNORECASE)
_LABEL = re.compile(r"^[^\W\d][\w ]{0,40}[:=]")
_MAX_NARROW_WIDTH = 4  # longer lines with only spaces between their numbers are a wrapped list
_LARGEST = 10**30


def as_data(given: Value) -> Value:
    """A file's text may be JSON. An object stands for its values, or for its only one."""
    given = given.removeprefix("\ufeff") if isinstance(given, str) else given
    if isinstance(given, str) and given.lstrip().startswith(("[", "{")):
        try:
            given = json.loads(given)
        except RecursionError:
            raise InputError("the input is nested too deeply") from None
        except ValueError:
            if sum(map(given.count, "[{")) > sum(map(given.count, "]}")):
                raise InputError("a bracket in the input is never closed, so it may have been cut short") from None
            return given
    if isinstance(given, dict):
        values = list(given.values())
        if all(isinstance(value, list | str) for value in values):
            return values[0] if len(values) == 1 else values
    return given


def read_numbers(given: Value) -> list[Number]:
    given = as_data(given)
    if isinstance(given, str):
        titled, rows = read_rows(given)
        if (width := _count_columns(given, rows, titled=titled)) > 1:
            raise InputError(
                f"the input looks like a table with {width} columns; keep only the one to work on, "
                "or put the numbers on one line"
            )
        return [number for row in rows for number in row]
    if not isinstance(given, list):
        raise InputError("the input must be a list of numbers")
    return [_item(item, f"item {place}") for place, item in enumerate(given, 1)]


def _count_columns(text: str, rows: list[list[Number]], *, titled: bool) -> int:
    """Count the columns of a table. A list counts as one, also where it is wrapped over several lines."""
    if titled and len(rows) > 1:
        return max(map(len, rows))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, row_count = widths.most_common(1)[0] if widths else (1, 0)
    *wrapped_lines, last_line = [line.strip() for line in text.splitlines() if re.search(r"\d", line)] or [""]
    if row_count < 2 or (all(line.endswith(",") for line in wrapped_lines) and not last_line.endswith(",")):
        return 1
    is_numbered = len(rows) > 2 and all(row[:1] == [rows[0][0] + index] for index, row in enumerate(rows))
    return width if width <= _MAX_NARROW_WIDTH or is_numbered or re.search(r"[,;|\t]", text) else 1


def read_rows(text: str, labelled: int = 1) -> tuple[bool, list[list[Number]]]:
    """Whether a heading, which has no digits, comes first, and each line's numbers.

    Only the first `labelled` lines of numbers may have a label, since one further down may be a total.
    """
    rows, counted = [], 0
    for place, line in enumerate(text.splitlines(), 1):
        line = _LABEL.sub("", line) if counted < labelled else line
        if cells := _cells(line):
            rows.append((place, line, cells))
            counted += bool(_DATA.search(line))
    first = next((index for index, (_, line, _) in enumerate(rows) if _DATA.search(line)), 0)
    column = len(rows) - first > 1 and any(len(cells) == 1 for _, _, cells in rows[first:])
    read = []
    for place, line, cells in rows[first:]:
        unclear = [cell for cell in cells if _ONE_OR_SEVERAL.fullmatch(cell)]
        unclear += [line.strip()] if column and _UNCLEAR_CELL.fullmatch(line) else _SPACED_THOUSANDS.findall(line)
        if unclear:
            raise InputError(
                f"line {place}: {unclear[0][:40]!r} can be read in two ways; write numbers as in -1234.5, "
                "and put a space after each comma between numbers"
            )
        read.append([_item(word, f"line {place}") for cell in cells for word in cell.split(",") if word])
    return first > 0, read


def numbers_in_reply(reply: str) -> list[Number]:
    """The list alone, or in brackets amid other words. An empty one must be spelled out."""
    lists = re.findall(r"\[[^\[\]]*\]", reply)
    words = [word for cell in _cells(lists[-1] if lists else reply.rstrip(".")) for word in cell.split(",") if word]
    if not (words or lists) or not all(map(_NUMBER.fullmatch, words)):
        raise UnreadableError("it is not a list of numbers")
    return [_number(word) for word in words]


def number_in_reply(reply: str) -> Number:
    """The number alone, or after the last equals sign."""
    word = reply.rpartition("=")[2].strip(" \n*$`").removesuffix(".")
    word = word.replace(",", "") if re.fullmatch(r"-?\d{1,3}(,\d{3})+(\.\d+)?", word) else word
    if not _NUMBER.fullmatch(word):
        raise UnreadableError("it is not a number")
    return _number(word)


def exact(number: Number) -> Fraction:
    """As it is written, so that 0.1 and 0.2 make 0.3."""
    return Fraction(str(number))


def unlike_digits(numbers: Iterable[Number]) -> str:
    digits = all(number in range(10) if isinstance(number, int) else False for number in numbers)
    return "" if digits else "the table was measured on single digits, and this input has other numbers"


def _cells(line: str) -> list[str]:
    return [cell for each in _GAPS.split(line.replace("\u2212", "-")) if (cell := each.strip(","))]


def _item(item: Value, where: str) -> Number:
    if isinstance(item, str | int) and _PLAIN.fullmatch(str(item)):  # most are, and the rest of this is slow
        return int(item)
    number = _number(item.strip()) if isinstance(item, str) and _NUMBER.fullmatch(item.strip()) else item
    if isinstance(number, bool) or not isinstance(number, int | float) or not -math.inf < number < math.inf:
        raise InputError(f"{where}: {str(item)[:40]!r} is not a number")
    if abs(number) >= _LARGEST or (isinstance(item, str) and exact(number) != Decimal(item)):
        raise InputError(f"{where}: {str(item)[:40]!r} has too many digits")
    return int(exact(number)) if number == int(number) else number


def _number(word: str) -> Number:
    value = Decimal(word)
    return int(value) if value == value.to_integral_value() else float(value)
