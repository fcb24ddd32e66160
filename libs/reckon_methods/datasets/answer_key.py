"""Finds a table's answers, and reads each row's gold with its choices. Questions and responses share this."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from reckon_methods.answers import Gold
from reckon_methods.datasets import columns as names
from reckon_methods.datasets.cells import as_integer, missing, required_text, required_texts
from reckon_methods.datasets.choices import ChoiceKey, is_choice_key
from reckon_methods.datasets.columns import LETTERS, Columns, is_named
from reckon_methods.datasets.golds import read_golds
from reckon_methods.datasets.options import (
    OptionColumns,
    find_option_columns,
    find_wrong_answer_columns,
    get_shuffled_order,
    read_options,
    read_scored_options,
)
from reckon_methods.datasets.table import DataError, Row, Table

_MAX_CLASS_COUNT = 5


class AnswerKey(NamedTuple):
    column: str
    option_columns: list[str]
    golds: list[Gold]
    """One for each row. That of a multiple-choice question is its letters, and has its choices."""


def read_answer_key(
    table: Table, flags: Columns, fallbacks: Sequence[str] = (), question: str | None = None
) -> AnswerKey:
    """Read every row's gold.

    `fallbacks` are the columns that stand in for a missing answer column. Options whose correct one always comes
    first are shuffled by the `question` column, and left out if none is given.
    """
    flag, answer_format = flags.split_answer()
    options = find_option_columns(table, flags.choices)
    if options and not (question or flags.choices) and is_named(options.columns[0], "A"):
        options = options._replace(is_certain=False)  # beside responses, these may be a problem's coefficients
    scored = None if flag or flags.choices or table.find_filled(*names.ANSWER) else table.find(*names.SCORED_CHOICES)
    if scored:
        return AnswerKey(scored, [], table.convert(lambda row: _read_scored_gold(row, scored, question)))
    choice_keys = names.CHOICE_KEY if options else ()
    candidates = (names.NUMERIC_ANSWER, *names.ANSWER, *names.OTHER_ANSWER, *choice_keys, *names.ACCEPTED_ANSWERS)
    column = table.require("answer", flag, (*candidates, *fallbacks))
    may_shuffle = not flags.choices and (not options or table.find("incorrect_answer_1"))
    wrong = find_wrong_answer_columns(table) if may_shuffle and not is_named(column, *names.ACCEPTED_ANSWERS) else []
    if question and wrong:
        return AnswerKey(column, wrong, table.convert(lambda row: _read_shuffled_gold(row, column, wrong, question)))
    if options and (options.is_certain or _names_options(table, column, options)):
        golds = _read_choice_golds(table, column, options.columns, flags)
        return AnswerKey(column, options.columns, golds)
    if not flag and is_named(column, *names.CHOICE_KEY):
        table = _decode_class_labels(table, column)
    return AnswerKey(column, [], read_golds(table, column, answer_format, is_flagged=bool(flag)))


def _names_options(table: Table, column: str, options: OptionColumns) -> bool:
    """Return whether the answers are keys to columns that may be options, or may be something else."""
    if is_named(column, *options.columns):
        return False
    option_count = len(options.columns) if len(options.columns) > 1 else len(LETTERS)
    answers = [row.get(column) for row in table.rows]
    if is_named(column, "answer") and any(as_integer(answer) is not None for answer in answers):
        return False  # beside `a` and `b`, a small number may be their sum
    return all(is_choice_key(answer, option_count) for answer in answers) or all(
        any(row.get(column) == row.get(option) for option in options.columns) and is_named(column, "correct_answer")
        for row in table.rows
    )


def _read_choice_golds(table: Table, column: str, option_columns: list[str], flags: Columns) -> list[Gold]:
    """Read a table in which some or all of the rows have options."""
    flag, answer_format = flags.split_answer()
    # Stored runs fingerprint their questions. Tables that earlier releases could load keep the labels in their options.
    strip_labels = not flag and not is_named(column, *names.ANSWER, "solution")
    options = table.convert(lambda row: read_options(row, option_columns, strip_labels=strip_labels))
    choice_table = replace(table, rows=[row for row, texts in zip(table.rows, options, strict=True) if texts])
    open_table = replace(table, rows=[row for row, texts in zip(table.rows, options, strict=True) if not texts])
    if not choice_table.rows:
        return read_golds(table, column, answer_format, is_flagged=bool(flag))

    def find_column(rows: Table) -> str:  # AGIEval has `label` for choices and `answer` for the other rows
        return (None if flag else rows.find_filled(column, *names.ANSWER, *names.CHOICE_KEY)) or column

    key = ChoiceKey(choice_table, find_column(choice_table), option_columns, list(filter(None, options)))
    key_format, indices = key.resolve(answer_format)
    option_count, open_column = max(len(row_options.texts) for row_options in key.options), find_column(open_table)
    for row in open_table.rows:
        if open_column == key.column and _has_lost_options(row, key.column, key_format, option_count):
            raise table.error(row.line, str(missing(option_columns[0])))
    choice_golds = map(_make_choice_gold, (row_options.texts for row_options in key.options), indices)
    open_golds = iter(read_golds(open_table, open_column, answer_format, is_flagged=bool(flag)))
    return [next(choice_golds if row_options else open_golds) for row_options in options]


def _has_lost_options(row: Row, column: str, key_format: str, option_count: int) -> bool:
    """Return whether a row without options has an answer that looks like the other rows' keys."""
    answer = row.get(column)
    if key_format == "text" or not is_choice_key(answer, option_count):
        return False
    if as_integer(answer) is not None:
        return key_format.startswith("from")
    inline_label = re.compile(rf"\b{re.escape(str(answer).strip(' ().'))}[.):]")
    return not any(
        isinstance(cell, str) and cell is not answer and inline_label.search(cell) for cell in row.cells.values()
    )


def _make_choice_gold(texts: Sequence[str], indices: Sequence[int]) -> Gold:
    return Gold("".join(LETTERS[index] for index in indices), choices=tuple(texts))


def _read_shuffled_gold(row: Row, column: str, wrong_columns: list[str], question: str) -> Gold:
    if is_named(wrong_columns[0], *names.WRONG_ANSWERS):
        texts = [required_text(row, column), *required_texts(row, wrong_columns[0])]
    elif options := read_options(row, [column, *wrong_columns]):
        texts = options.texts
    else:
        raise missing(column)
    if len(texts) > len(LETTERS):
        raise ValueError(f"a question needs 2 to {len(LETTERS)} choices, not {len(texts)}; correct the row")
    order = get_shuffled_order(len(texts), str(row.get(question)).strip())
    return _make_choice_gold([texts[index] for index in order], [order.index(0)])


def _read_scored_gold(row: Row, column: str, question: str | None) -> Gold:
    texts, best_indices = read_scored_options(row, column)
    if question and is_named(column, "mc1_targets"):  # TruthfulQA lists the correct option first
        order = get_shuffled_order(len(texts), str(row.get(question)).strip())
        texts, best_indices = [texts[index] for index in order], list(map(order.index, best_indices))
    gold = _make_choice_gold(texts, best_indices[:1])
    return replace(gold, alternatives=tuple(LETTERS[index] for index in best_indices[1:]))


def _decode_class_labels(table: Table, column: str) -> Table:
    """Reject labels that may be class indices, which no model would answer with. BoolQ's mean no and yes."""
    labels = [as_integer(row.get(column)) for row in table.rows]
    if not all(label is not None and -1 <= label < _MAX_CLASS_COUNT for label in labels):
        return table
    if table.find("passage") and set(labels) <= {0, 1}:
        return table.with_column(column, map(bool, labels))
    raise DataError(
        f"{table.source}: {column!r} may hold class indices, and there are no choices for them; name the choices with "
        f"--choices-column or, if these numbers are the answers, pass --answer-column {column}"
    )
