"""Reads one sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from pathlib import Path

from reckon_methods.datasets.arrow_rows import import_library
from reckon_methods.datasets.grid import MAX_HEADER_ROWS, GridRow, add_rows, find_header
from reckon_methods.datasets.table import MAX_BYTES, DataError, Table, too_large

_SHEET_SUFFIX = re.compile(r"\.(?:xls[xmb]?|ods)(#)", re.IGNORECASE)


def split_sheet_name(source: str) -> tuple[str, str | None]:
    """Split `BOOK.xlsx#SHEET` into the path and the sheet's name, unless a file has that whole name."""
    match = _SHEET_SUFFIX.search(source)
    return (source[: match.start(1)], source[match.end() :]) if match and not Path(source).exists() else (source, None)


def read_workbook(table: Table, data: bytes, sheet_name: str | None) -> None:
    """Read the named sheet, or else the only visible one that has known columns."""
    table.counts = "row"
    sheets = _read_sheets(table, data, sheet_name)
    headers = {name: find_header(table, rows[:MAX_HEADER_ROWS]) for name, rows in sheets.items() if rows}
    if len(recognised := [name for name, header in headers.items() if header.is_recognised]) > 1:
        raise DataError(
            f"{table.source}: the sheets {', '.join(map(repr, recognised)):.200} all hold data; "
            f"choose one, as in '{table.source}#{recognised[0]}'"
        )
    if headers:
        name = max(headers, key=lambda name: headers[name].score)
        add_rows(table, headers[name], sheets[name])


def _read_sheets(table: Table, data: bytes, sheet_name: str | None) -> dict[str, list[GridRow]]:
    calamine = import_library(table, "python_calamine")

    def convert_cell(cell: object) -> object:
        if isinstance(cell, float):  # to the 15 digits that a spreadsheet shows, so that 0.1 + 0.2 is 0.3
            return int(cell) if cell.is_integer() and abs(cell) < 1e15 else float(f"{cell:.15g}")
        if isinstance(cell, str):
            return cell.replace("\r\n", "\n")
        return cell.value if isinstance(cell, calamine.CellError) else cell

    try:
        if (
            data.startswith(b"PK")
            and sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).filelist) > MAX_BYTES
        ):
            raise too_large(table.source)
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet_name is not None and sheet_name not in workbook.sheet_names:
            raise DataError(f"{table.source}: no sheet {sheet_name!r} among {workbook.sheet_names!s:.200}; name one")
        visible = [
            sheet.name for sheet in workbook.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
        grids = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for name in ([sheet_name] if sheet_name else visible)
        }
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise DataError(
            f'{table.source}: not a readable workbook ({error!s:.200}); save it again as .xlsx or "CSV UTF-8"'
        ) from error
    return {
        name: [
            GridRow(line, list(map(convert_cell, cells)))
            for line, cells in enumerate(grid, 1)
            if any(str(cell).strip() for cell in cells)
        ]
        for name, grid in grids.items()
    }
