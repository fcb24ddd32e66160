"""Rejects the rows of a spreadsheet that are not data: totals below it, and units above it."""

import re

from reckon_methods.datasets.cells import missing
from reckon_methods.datasets.columns import ANSWER, OTHER_ANSWER, QUESTION, Columns
from reckon_methods.datasets.nested import is_empty
from reckon_methods.datasets.table import Row, Table

_TOTAL = re.compile(r"(?:(?:grand |sub-?)?totals?|summe|gesamt|totale|итого|合计|总计|合計)\s?:?", re.IGNORECASE)
_SUMMARY = re.compile(rf"{_TOTAL.pattern}|(?:sum|average|mean)\s?:?", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"[(\[][^\d()\[\]]{2,20}[)\]]|[-\u2013\u2014]|text|string|units?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]?(?:[%$€£]|[kcm]?[mg]|m?s|kg|h|min|°?C|EUR|USD|pts|points|pcs)[)\]]?")
_NUMERIC = re.compile(r"\W{0,3}\d")


def reject_non_data_rows(table: Table, text_column: str, flags: Columns) -> None:
    """Raise DataError at a summary row or a units row. `text_column` holds the question or the response."""
    if not table.is_spreadsheet:
        return
    question_column = table.find_filled(flags.question or "", *QUESTION)
    answer_column = table.find_filled(flags.split_answer()[0] or "", *ANSWER, *OTHER_ANSWER)
    first_column = next(iter(table.names.values()))
    first_labels = [_get_text(row, first_column) for row in table.rows]
    # Among numbered rows, any summary word is a label. Elsewhere "sum" may be a topic.
    first_pattern = _SUMMARY if all(map(_NUMERIC.match, first_labels[:-1])) else _TOTAL

    def check_row(row: Row) -> None:
        text, question, answer = (_get_text(row, column) for column in (text_column, question_column, answer_column))
        if answer_column and not answer:
            return  # the loader reports the missing answer
        labels = [(_SUMMARY, question)]
        if _NUMERIC.match(answer):  # a response may be the word "average"; as a label, it stands beside a number
            labels.append((_SUMMARY, text))
            if not question and (not text or _NUMERIC.match(text)):
                labels.append((first_pattern, _get_text(row, first_column)))
        for pattern, label in labels:
            if pattern.fullmatch(label):
                raise ValueError(f"{label!r} looks like a summary row, not a question; delete it")
        if row is table.rows[0] and answer_column and _is_units_row(table, text, answer, answer_column):
            raise ValueError(f"this looks like a row of units, with {answer!r:.40} as its answer; delete it")
        if question_column and not question and not text:
            raise missing(question_column)

    table.convert(check_row)


def _is_units_row(table: Table, text: str, answer: str, answer_column: str) -> bool:
    if _NUMERIC.match(answer) or (text and not (_PLACEHOLDER.fullmatch(text) or _UNIT.fullmatch(text))):
        return False
    other_answers = [_get_text(row, answer_column) for row in table.rows[1:]]
    return bool(other_answers and (_PLACEHOLDER.fullmatch(answer) or all(map(_NUMERIC.match, other_answers))))


def _get_text(row: Row, column: str | None) -> str:
    return "" if is_empty(value := row.get(column)) else str(value).strip()
