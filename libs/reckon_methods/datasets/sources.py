"""Opens a source and hands it to the reader for its format."""

import gzip
import io
import zlib
from pathlib import Path

from reckon_methods.datasets.arrow_rows import HUB_PREFIX, read_hub, read_parquet
from reckon_methods.datasets.columns import NO_FLAGS, Columns
from reckon_methods.datasets.csv_rows import read_csv
from reckon_methods.datasets.json_rows import read_json
from reckon_methods.datasets.table import MAX_BYTES, DataError, Table, too_large
from reckon_methods.datasets.workbook_rows import read_workbook, split_sheet_name

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def read_table(source: str | Table, columns: Columns = NO_FLAGS, default_split: str = "test") -> Table:
    """Reads a file, `BOOK.xlsx#SHEET` or `hf:OWNER/NAME[:CONFIG][:SPLIT]`. Every loader takes the result too."""
    if isinstance(source, Table):
        return source
    table = Table(source, columns)
    if source.startswith(HUB_PREFIX):
        read_hub(table, default_split)
    else:
        _read_file(table)
    if not table.rows:
        raise DataError(f"{source}: there are no rows in it; add at least one")
    return table


def shown_name(source: str) -> str:
    """What a report or a policy calls the data. A file's folder is nobody else's business."""
    return source if source.startswith(HUB_PREFIX) else Path(source).name


def _read_file(table: Table) -> None:
    path, sheet_name = split_sheet_name(table.source)
    data = _read_bytes(path)
    name = table.source.lower().removesuffix(".gz")
    if data.startswith(_WORKBOOKS):
        read_workbook(table, data, sheet_name)
        return
    if data.startswith(_PARQUET) or name.endswith(".parquet"):
        read_parquet(table, data)
        return
    text = _decode(table, data)
    start = text.lstrip()[:1]
    if not start:
        raise DataError(f"{table.source}: the file is empty; add at least one row")
    if text.lstrip().startswith("```"):
        raise DataError(f"{table.source}: the data is inside a Markdown code fence; delete the lines with ```")
    if name.endswith(_JSON_SUFFIXES) or (start in "[{" and not name.endswith((".csv", ".tsv"))):
        read_json(table, text)
    else:
        read_csv(table, text)


def _read_bytes(source: str) -> bytes:
    try:
        with Path(source).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if data.startswith(_GZIP) and len(data) <= MAX_BYTES:
            with gzip.open(io.BytesIO(data)) as unpacked:
                data = unpacked.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise DataError(
            f"{source}: no such file; check the path, or write hf:OWNER/NAME for a Hugging Face data set"
        ) from None
    except IsADirectoryError:
        raise DataError(
            f"{source}: this is a folder; name a file in it, or write hf:FOLDER for a Hugging Face data set"
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{source}: the gzip data is damaged ({error}); fetch or pack it again") from error
    except (OSError, ValueError) as error:
        raise DataError(f"{source}: cannot be read ({error}); check the path and its permissions") from error
    if len(data) > MAX_BYTES:
        raise too_large(source)
    return data


def _decode(table: Table, data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise table.error(line, "this is not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
