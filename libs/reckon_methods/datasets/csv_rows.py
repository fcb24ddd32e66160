"""Reads CSV and TSV as spreadsheets export them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

from reckon_methods.datasets.grid import MAX_HEADER_ROWS, GridRow, add_rows, find_header
from reckon_methods.datasets.table import MAX_BYTES, DataError, Table

_DELIMITERS = ",;\t|"
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\n ])"?[,;\t]*\n', re.IGNORECASE)
_HEAD_CHARACTERS = 2**16  # how much text is searched for the header


def read_csv(table: Table, text: str) -> None:
    csv.field_size_limit(MAX_BYTES)  # the default is less than one long response
    declared = _DECLARED_DELIMITER.match(text)
    first_line = 2 if declared else 1
    headers = {}
    for delimiter in declared[1] if declared else _DELIMITERS:
        # Not strict, because quotes make sense only with the right delimiter.
        rows = list(islice(_read_rows(table, text[:_HEAD_CHARACTERS], delimiter, first_line), MAX_HEADER_ROWS + 1))
        if len(rows) > MAX_HEADER_ROWS or (len(rows) > 1 and len(text) > _HEAD_CHARACTERS):
            rows.pop()  # it may be cut short
        if rows:
            headers[delimiter] = find_header(table, rows), rows
    if not headers:
        raise DataError(f"{table.source}: there is no header; start with a row such as question,answer")
    table.delimiter = max(headers, key=lambda delimiter: headers[delimiter][0].score)
    header, first_rows = headers[table.delimiter]
    title_rows = [row for row in first_rows if row.line < header.line]
    data_rows = _read_rows(table, text, table.delimiter, header.line or first_line, strict=True)
    add_rows(table, header, chain(title_rows, data_rows))


def _read_rows(table: Table, text: str, delimiter: str, first_line: int, *, strict: bool = False) -> Iterator[GridRow]:
    """Yield each row that holds something, with the line that it starts on."""
    lines = islice(io.StringIO(text), first_line - 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield GridRow(line, cells)
            line = first_line + reader.line_num
    except csv.Error:
        raise table.error(
            line, 'a quoted cell does not end where it should; quote the whole cell, and double each " in it'
        ) from None
