"""Reads responses that were written elsewhere, with the answers to grade them against."""

from dataclasses import dataclass

from reckon_methods.datasets.answer_key import read_answer_key
from reckon_methods.datasets.cells import as_text
from reckon_methods.datasets.columns import CONVERSATION, NO_FLAGS, RESPONSE, Columns, column_key
from reckon_methods.datasets.conversations import REPLY, add_reply_column, read_reply
from reckon_methods.datasets.sheet_checks import reject_non_data_rows
from reckon_methods.datasets.sources import read_table
from reckon_methods.datasets.table import Row, Table


@dataclass(frozen=True)
class Response:
    """A model's reply. The fields from `gold` on are those of `Example`."""

    line: int
    response: str
    gold: str
    gold_items: tuple[str, ...] = ()
    alternative_golds: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()


def load_responses(source: str | Table, columns: Columns = NO_FLAGS) -> list[Response]:
    """One response for each row. A model may say nothing, so an empty or null response is valid."""
    table = read_table(source, columns)
    # A column of empty responses is still the responses.
    if not (column := table.find(columns.response) if columns.response else table.find(*RESPONSE)):
        table = add_reply_column(table, table.find(*CONVERSATION))
        column = table.require("response", columns.response, [REPLY])
    reject_non_data_rows(table, column, columns)
    golds = iter(read_answer_key(table, columns).golds)

    def read(row: Row) -> Response:
        root_key = column_key(column).partition(".")[0]
        if not table.is_spreadsheet and row.cells.keys().isdisjoint({column_key(column), root_key}):
            raise ValueError(f"{column!r} is missing; add it, as null if the model said nothing")
        gold, response = next(golds), as_text(read_reply(row.get(column), column), column)
        return Response(
            row.line,
            response,
            gold.text,
            gold_items=gold.items,
            alternative_golds=gold.alternatives,
            choices=gold.choices,
        )

    return table.convert(read)
