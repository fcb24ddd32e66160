"""Reads Parquet files and Hugging Face data sets. Their libraries are slow to import, so that waits."""

import importlib
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from reckon_methods.datasets.table import MAX_BYTES, MAX_ROWS, DataError, Table, too_large

HUB_PREFIX = "hf:"
_SPLITS = ("train", "test", "validation", "dev")
_BATCH_ROWS = 256


def read_parquet(table: Table, data: bytes) -> None:
    arrow, parquet = import_library(table, "pyarrow"), import_library(table, "pyarrow.parquet")
    try:
        file = parquet.ParquetFile(arrow.BufferReader(data))
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        if file.metadata.num_rows > MAX_ROWS or sum(group.total_byte_size for group in groups) > MAX_BYTES:
            raise too_large(table.source)
        _add(
            table, file.schema_arrow, lambda columns: file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
        )
    except (arrow.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
        raise DataError(
            f"{table.source}: not a readable Parquet file ({error!s:.200}); fetch or write it again"
        ) from error


def read_hub(table: Table, default_split: str) -> None:
    name, config, split = _parse_hub_source(table.source)
    datasets = import_library(table, "datasets")
    try:
        splits = datasets.load_dataset(name, config)
    except Exception as error:  # the library lets through whatever its network and format layers raise
        raise DataError(
            f"{table.source}: cannot be loaded ({error.__cause__ or error!s:.400}); "
            "check its name and configuration, the network and HF_TOKEN"
        ) from error
    split = split or (next(iter(splits)) if len(splits) == 1 else default_split)
    if split not in splits:
        raise DataError(
            f"{table.source}: no split {split!r} among {', '.join(splits)}; "
            f"write {HUB_PREFIX}{name}:{config or ''}:SPLIT"
        )
    rows = splits[split].data.table
    _add(table, rows.schema, lambda columns: rows.select(columns).to_batches(_BATCH_ROWS))


def _parse_hub_source(source: str) -> tuple[str, str | None, str | None]:
    match source.removeprefix(HUB_PREFIX).split(":"):
        case [name] if name:
            return name, None, None
        case [name, part] if name:
            return (name, None, part) if part in _SPLITS else (name, part or None, None)
        case [name, config, split] if name:
            return name, config or None, split or None
    raise DataError(f"{source}: not the name of a data set; write {HUB_PREFIX}OWNER/NAME[:CONFIG][:SPLIT]")


def _add(table: Table, schema: Any, read_batches: Callable[[list[str]], Iterable[Any]]) -> None:
    table.counts = "row"
    names = dict(table.declare(1, schema.names))
    # With no known column, one is read all the same, so that the error is about columns and not about rows.
    columns = [name for key, name in names.items() if key in table.wanted] or schema.names[:1]
    size = 0
    for batch in read_batches(columns):
        if (size := size + batch.nbytes) > MAX_BYTES:
            raise too_large(table.source)
        for record in batch.to_pylist():
            table.add(len(table.rows) + 1, record)
    # Other columns may be huge. One batch of those that hold strings is enough to report unused text.
    for key, name in names.items():
        if name not in columns and schema.names.count(name) == 1 and _holds_strings(schema.field(name).type):
            for batch in islice(read_batches([name]), 1):
                for row, value in zip(table.rows, batch.column(0).to_pylist(), strict=False):
                    row.cells[key] = value


def _holds_strings(data_type: Any) -> bool:
    return "string" in str(data_type) and not any(name in str(data_type) for name in ("binary", "time", "date"))


def import_library(table: Table, module: str) -> Any:
    """Import the optional library that reads `table`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise DataError(f"{table.source}: reading it takes {package}; install reckon-llm[eval]") from error
