"""Rows of named cells, whatever format they came from."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from reckon_methods.datasets.columns import Columns, column_key
from reckon_methods.datasets.nested import get_nested_value, is_empty
from reckon_methods.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_ROWS = 1_000_000

T = TypeVar("T")

_logger = logging.getLogger(__name__)


class DataError(InputError):
    """A source cannot be used. The message is one line: where, why, and what to do."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.splitlines()))


def too_large(source: str) -> DataError:
    return DataError(
        f"{source}: more than the limit of {MAX_BYTES // 2**20} MiB (decompressed) or {MAX_ROWS:,} rows; "
        "use a part of it"
    )


class Row(NamedTuple):
    line: int
    cells: dict[str, object]

    def get(self, column: str | None) -> object:
        """Return the cell of a column, or the value at a dotted path. None if there is none."""
        key = column_key(column or "")
        if key in self.cells or "." not in key:
            return self.cells.get(key)
        return get_nested_value(self.cells, key.split("."))


@dataclass
class Table:
    source: str
    flags: Columns
    counts: Literal["line", "row"] = "line"
    delimiter: str | None = None
    """Set for CSV and TSV, where every cell is text that a spreadsheet may have formatted."""
    is_spreadsheet: bool = False
    """True for CSV, TSV and workbooks."""
    has_header: bool = True
    names: dict[str, str] = field(default_factory=dict)
    """Every column's name as written, by its key."""
    rows: list[Row] = field(default_factory=list)
    _layouts: dict[tuple[str, ...], list[tuple[str, str]]] = field(default_factory=dict, repr=False)

    @cached_property
    def wanted(self) -> frozenset[str]:
        """The keys of the columns that a loader may read. Only these must be unique."""
        return self.flags.wanted_keys()

    def declare(self, line: int, names: Iterable[str]) -> list[tuple[str, str]]:
        """Register these column names, and return the key and the name of each."""
        kept: dict[str, str] = {}
        for name in names:
            if not (key := column_key(name)):
                continue
            if key in kept and key in self.wanted:
                raise self.error(line, f"two columns are named {name.strip()!r:.60}; rename one")
            self.names.setdefault(key, name.strip())
            kept.setdefault(key, name)
        return list(kept.items())

    def add(self, line: int, record: dict[str, object]) -> None:
        if len(self.rows) >= MAX_ROWS:
            raise too_large(self.source)
        if (layout := self._layouts.get(names := tuple(record))) is None:
            layout = self._layouts[names] = self.declare(line, names)
        self.rows.append(Row(line, {key: record[name] for key, name in layout}))

    def find(self, *candidates: str) -> str | None:
        """The first of these columns or dotted paths that the table has, as the table spells it."""
        for name in candidates:
            if (key := column_key(name)) in self.names:
                return self.names[key]
            if key.partition(".")[0] in self.names and any(row.get(name) is not None for row in self.rows):
                return name.strip()
        return None

    def find_filled(self, *candidates: str) -> str | None:
        """Find the first of these columns that has a value in some row."""
        columns = filter(None, map(self.find, candidates))
        return next((column for column in columns if not all(is_empty(row.get(column)) for row in self.rows)), None)

    def require(self, role: str, flag: str | None, candidates: Sequence[str]) -> str:
        """The column that the user's flag names, or else the first candidate that is not empty."""
        if found := self.find(flag) if flag else self.find_filled(*candidates) or self.find(*candidates):
            return found
        missing = f"no column {flag!r}" if flag else f"no {role} column"
        looks_like_data = self.is_spreadsheet and any(
            len(name.split()) > 3 or "?" in name for name in self.names.values()
        )
        hint = ", or, if there is no header row, give the columns' positions, counted from 1" if looks_like_data else ""
        raise DataError(f"{self.source}: {missing} among {self.listing()}; name one with --{role}-column{hint}")

    def require_several(self, role: str, flag: str) -> list[str]:
        """Resolve a flag that names one column, or several joined by commas."""
        names = [flag] if self.find(flag) else [name for name in flag.split(",") if name.strip()]
        return [self.require(role, name, ()) for name in names or [flag]]

    def with_column(self, name: str, values: Iterable[object]) -> "Table":
        """Return a copy with one more column, derived from the others."""
        key = column_key(name)
        rows = [Row(row.line, row.cells | {key: value}) for row, value in zip(self.rows, values, strict=True)]
        return replace(self, names=self.names | {key: name}, rows=rows)

    def listing(self) -> str:
        """List the columns for an error message. An object in the first row is listed as its dotted paths."""
        paths = []
        for name in self.names.values():
            cell = self.rows[0].get(name) if self.rows else None
            paths += [f"{name}.{key}" for key in cell] if isinstance(cell, dict) and cell else [name]
        names = [f"{path!r:.40}" for path in paths]
        return ", ".join(names[:12]) + ", ..." * (len(names) > 12) or "no columns at all"

    def convert(self, read: Callable[[Row], T]) -> list[T]:
        """One result for each row. A ValueError from `read` is given the row's place."""
        results = []
        for row in self.rows:
            try:
                results.append(read(row))
            except ValueError as error:
                raise self.error(row.line, str(error)) from error
            except RecursionError:
                raise self.error(row.line, "a value is nested too deeply; flatten it") from None
        return results

    def warn(self, message: str) -> None:
        """Log a doubt about the table that does not stop it from loading."""
        _logger.warning("%s: %s", self.source, message)

    def error(self, line: int, message: str) -> DataError:
        return DataError(f"{self.source}, {self.counts} {line}: {message}")
