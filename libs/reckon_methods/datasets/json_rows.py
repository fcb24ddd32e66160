"""Reads JSON Lines and JSON arrays of objects, also where wrappers or shared passages enclose the rows."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from reckon_methods.datasets import columns
from reckon_methods.datasets.columns import column_key, get_column_keys
from reckon_methods.datasets.table import Table

# A byte-order mark stays in the middle where files were joined end to end.
_VALUE_START = re.compile(r"[^\s\ufeff]")

# An object with one of these keys is a row. Any other may enclose rows.
_ROW_COLUMNS = (
    *columns.QUESTION,
    *columns.CONVERSATION,
    *columns.ANSWER,
    *columns.OTHER_ANSWER,
    *columns.ACCEPTED_ANSWERS,
    *columns.RESPONSE,
    *columns.CHOICES,
    *columns.SCORED_CHOICES,
    *("steps", "test_list", "public_test_cases"),
)
_MAX_WRAPPER_DEPTH = 4


class _RepeatedKeyError(Exception):
    pass


def read_json(table: Table, text: str) -> None:
    row_keys = get_column_keys(*_ROW_COLUMNS, *table.flags.get_names())
    values = _values(table, text)
    first_values = list(islice(values, 2))
    is_one_document = len(first_values) == 1
    for line, value in chain(first_values, values):
        items = value if is_one_document and isinstance(value, list) else [value]
        for record in (record for item in items for record in _unwrap_rows(item, row_keys)):
            if is_one_document and record is not value:
                table.counts, line = "row", len(table.rows) + 1
            if not isinstance(record, dict):
                raise table.error(line, 'this is not a JSON object; write rows as {"question": ..., "answer": ...}')
            table.add(line, record)


def _values(table: Table, text: str) -> Iterator[tuple[int, object]]:
    """Each top-level value, with the line that it starts on."""
    decoder = json.JSONDecoder(object_pairs_hook=_object)
    line, start, end = 1, 0, 0
    while found := _VALUE_START.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A line that was cut short shows only at the start of the next one.
            at = line if error.lineno == line + 1 and error.colno == 1 else error.lineno
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise table.error(at, f"not valid JSON ({cause}); correct it") from None
        except _RepeatedKeyError as error:
            raise table.error(line, f"an object here has the key {error} twice; keep one") from None
        except RecursionError:
            raise table.error(line, "the JSON is nested too deeply; write rows as flat objects") from None
        except ValueError:
            raise table.error(line, "a number has too many digits; put it in quotes") from None
        yield line, value


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(result := dict(pairs)) < len(pairs):
        raise _RepeatedKeyError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r:.60}")
    return result


def _unwrap_rows(value: object, row_keys: frozenset[str], depth: int = 0) -> Iterator[object]:
    """Yield the rows in `value`: itself, or those in its one array of objects, or its values if they are keyed by id.

    Rows inherit the text around them, as SQuAD's questions share their paragraph's `context`.
    """

    def is_row(item: object) -> bool:
        return isinstance(item, dict) and not row_keys.isdisjoint(map(column_key, item))

    if not isinstance(value, dict) or depth == _MAX_WRAPPER_DEPTH:
        yield value
        return
    # An array of rows may itself have a row's key, as in {"answers": [{"response": ..., "answer": ...}]}.
    if any(
        column_key(name) in row_keys and not (isinstance(item, list) and any(map(is_row, item[:1])))
        for name, item in value.items()
    ):
        yield value
        return
    arrays = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
    if len(arrays) != 1:
        is_keyed_by_id = len(value) > 1 and all(map(is_row, value.values()))
        yield from value.values() if is_keyed_by_id else [value]
        return
    shared = {name: item for name, item in value.items() if isinstance(item, str)}
    for item in arrays[0]:
        for row in _unwrap_rows(item, row_keys, depth + 1):
            yield shared | row if isinstance(row, dict) else row
