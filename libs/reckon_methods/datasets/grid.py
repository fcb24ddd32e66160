"""Turns a spreadsheet's rows into a table: finds the header, or names the columns where there is none."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reckon_methods.datasets.columns import ANSWER, LETTERS, QUESTION, RESPONSE, column_key, get_column_keys
from reckon_methods.datasets.table import MAX_ROWS, DataError, Row, Table, too_large

MAX_HEADER_ROWS = 20  # how far down the header may be

_MAIN_KEYS = get_column_keys(*QUESTION, *ANSWER, *RESPONSE)
_QUESTION_OR_NUMBER = re.compile(r".*\?|-?\d+(?:[.,]\d+)?", re.DOTALL)
_NUMBER = re.compile(r"[-+]?\d[\d.,/\s]*+(?:[eE][-+]?\d+)?")
_LETTER = re.compile(r"[^\W\d_]")


class GridRow(NamedTuple):
    line: int
    cells: Sequence[object]

    @property
    def texts(self) -> list[str]:
        return [str(cell) for cell in self.cells]


class Header(NamedTuple):
    score: tuple[int, ...]
    """Higher for a likelier header. It compares the candidates of one grid, and those of several delimiters."""
    names: list[str]
    line: int
    """0 where the grid has no header row."""

    @property
    def is_recognised(self) -> bool:
        return self.score[1] == 2


def find_header(table: Table, first_rows: Sequence[GridRow]) -> Header:
    """Find the first row that names two known columns. Failing that, return the best guess, for an error to quote."""
    main_keys = _MAIN_KEYS | get_column_keys(*table.flags.get_names())

    def score_row(row: GridRow) -> Header:
        keys = {column_key(cell) for cell in row.texts} - {""}
        # A lone letter or a number is as likely to be data.
        known = {key for key in keys & table.wanted if len(key) > 1 and not key.isdigit()}
        return Header(
            (len(known & main_keys) >= 2, min(len(known), 2), min(len(keys), 2), -row.line), row.texts, row.line
        )

    candidates = list(map(score_row, first_rows))
    if not candidates[0].is_recognised and (names := _infer_column_names(table, candidates)):
        return Header((True, 2, 2, 0), names, 0)
    return max(candidates)


def _infer_column_names(table: Table, rows: Sequence[Header]) -> list[str]:
    """Name the columns of a grid with no header: by position if the flags are numbers, or as in MGSM or MMLU."""
    grid = [[cell.strip() for cell in row.names] for row in rows]
    width = max(index for cells in grid for index, cell in enumerate(cells, 1) if cell)
    if flags := [name.strip() for name in table.flags.get_names() if "," not in name]:
        is_positional = width > 1 and all(map(str.isdigit, flags)) and not set(flags) <= set(grid[0])
        return [str(position) for position in range(1, width + 1)] if is_positional else []
    letters = list(LETTERS[: width - 2])

    def is_data(cells: list[str]) -> bool:
        if len(cells) < width or not cells[0] or cells[0].isdigit():
            return False
        if width == 2:
            return bool(_NUMBER.fullmatch(cells[1])) and _is_sentence(cells[0])
        return 4 <= width <= len(LETTERS) and cells[width - 1] in letters

    if any(row.is_recognised and not is_data(cells) for row, cells in zip(rows, grid, strict=True)):
        return []
    # A few bad rows are left to the loader, which names them.
    return ["question", *letters, "answer"] if is_data(grid[0]) and sum(map(is_data, grid)) > len(grid) / 2 else []


def _is_sentence(text: str) -> bool:
    """Tell a question from an id such as `q17`."""
    return not (text.isascii() and re.fullmatch(r"[\w.-]+", text)) and bool(_LETTER.search(text) or "=" in text)


def add_rows(table: Table, header: Header, rows: Iterable[GridRow]) -> None:
    """Add the rows below `header` to `table`. `rows` is the whole grid, less its empty rows."""
    table.is_spreadsheet, table.has_header = True, header.line > 0
    indices = [(key, header.names.index(name)) for key, name in table.declare(header.line, header.names)]
    named_width = max(index for index, name in enumerate(header.names, 1) if name.strip())
    first_line_of_width: dict[int, int] = {}
    for row in rows:
        if row.line < header.line and _is_data_above(table, row, header):
            raise table.error(row.line, "this looks like a row of data above the header; move the header up")
        if row.line <= header.line:
            continue
        if len(table.rows) >= MAX_ROWS:
            raise too_large(table.source)
        if table.has_header and row.cells == header.names:
            raise table.error(row.line, "the header is repeated here; delete this line")
        if any(str(cell).strip() for cell in row.cells[named_width:]):
            raise _too_many_cells(table, row.line)
        first_line_of_width.setdefault(len(row.cells), row.line)
        table.rows.append(Row(row.line, {key: row.cells[index] for key, index in indices if index < len(row.cells)}))
    # A delimiter that ends every row is harmless. In only some rows, it may be a cell that was cut in two.
    if len(first_line_of_width) > 1 and (widest := max(first_line_of_width)) > len(header.names):
        raise _too_many_cells(table, first_line_of_width[widest])


def _is_data_above(table: Table, row: GridRow, header: Header) -> bool:
    """Sorting a sheet can carry its header down, and the rows above it must not pass for a title."""
    filled = [cell.strip() for cell in row.texts if cell.strip()]
    line_count = "".join(row.texts).count("\n") + 1 if table.delimiter else 1
    return (
        row.line + line_count == header.line
        and len(filled) >= sum(bool(name.strip()) for name in header.names)
        and any(_QUESTION_OR_NUMBER.fullmatch(cell) for cell in filled)
    )


def _too_many_cells(table: Table, line: int) -> DataError:
    quoting = f"quote cells that contain {table.delimiter!r}, or " if table.delimiter else ""
    return table.error(line, f"more cells than the header has names; {quoting}name the extra column")
