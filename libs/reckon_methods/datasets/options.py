"""Finds the options of multiple-choice questions, in whichever shape a table stores them."""

import hashlib
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from reckon_methods.datasets import columns as names
from reckon_methods.datasets.cells import as_list, as_text, missing, optional_text, required_texts
from reckon_methods.datasets.columns import LETTERS
from reckon_methods.datasets.nested import get_nested_value, is_empty, parse_structure
from reckon_methods.datasets.table import Row, Table

_LABEL = r"[(\uff08]?({}) ?[).:\uff09\uff0e\u3001]"
_LABEL_PREFIX = re.compile(_LABEL.format("[A-Za-z]") + r"\s*")
_TEXT_KEYS = ("text", "content", "value", "option", "choice", "choices")
_LABEL_KEYS = ("label", "key", "letter", "id")


class Options(NamedTuple):
    texts: list[str]
    labels: Sequence[str] = ()
    """What the data set calls each option, where it says so."""


class OptionColumns(NamedTuple):
    columns: list[str]
    """One column of lists, or a column for each option."""
    is_certain: bool = True
    """False where the columns are options only if the answers turn out to be letters or indices."""


def find_option_columns(table: Table, flag: str | None) -> OptionColumns | None:
    """Find the columns that hold the options. Return None if the table is not multiple choice."""
    if flag:
        return OptionColumns(table.require_several("choices", flag))
    if listed := table.find_filled(*names.CHOICES, *names.OTHER_CHOICES):
        return OptionColumns([listed])
    uncertain = [["answers"]] if any(as_list(row.get("answers")) for row in table.rows[:1]) else []
    for prefix in (*names.CHOICE_PREFIXES, *names.ANSWER_PREFIXES):
        for suffixes in names.CHOICE_SUFFIXES if prefix else [LETTERS]:
            if len(columns := _find_consecutive(table, prefix, suffixes)) < 2:
                continue
            # `a` and `b` alone could be anything.
            if prefix not in names.ANSWER_PREFIXES and (prefix or len(columns) > 2):
                return OptionColumns(columns)
            uncertain.append(columns)
            break
    return OptionColumns(uncertain[-1], is_certain=False) if uncertain else None


def _find_consecutive(table: Table, prefix: str, suffixes: Sequence[str]) -> list[str]:
    return list(filter(None, takewhile(bool, (table.find(prefix + suffix) for suffix in suffixes))))


def read_options(row: Row, columns: list[str], *, strip_labels: bool = False) -> Options | None:
    """Read a row's options, or None if it has none. `strip_labels` turns `A) red`, `B) blue` into `red`, `blue`."""
    if all(is_empty(parse_structure(row.get(column))) for column in columns):
        return None
    if len(columns) == 1:
        options = _parse_option_cell(row, columns[0])
    else:
        options = Options([optional_text(row, column) for column in columns])
        while not options.texts[-1]:
            options.texts.pop()
        if not all(options.texts):
            raise missing(columns[options.texts.index("")])
    if not 2 <= len(options.texts) <= len(LETTERS):
        raise ValueError(f"a question needs 2 to {len(LETTERS)} choices, not {len(options.texts)}; correct the row")
    return options._replace(texts=_strip_labels(options.texts)) if strip_labels else options


def _parse_option_cell(row: Row, column: str) -> Options:
    value = row.get(column)
    labels: object
    match as_list(value) or parse_structure(value):
        case dict() as fields if isinstance(texts := _get_field(fields, _TEXT_KEYS), list):
            labels = _get_field(fields, _LABEL_KEYS)
        case dict() as fields:  # Parquet gives every row all the keys, with null for those that it lacks
            labels = [label for label, text in fields.items() if text is not None]
            if all(len(str(label)) == 1 for label in labels):
                labels.sort(key=str)
            texts = [fields[label] for label in labels]
        case [dict(), *_] as items:
            texts = [_get_field(item, _TEXT_KEYS) for item in items]
            labels = [_get_field(item, _LABEL_KEYS) for item in items]
        case str() as text if texts := _split_labelled_text(text):
            labels = None
        case _:
            return Options(required_texts(row, column))
    stripped_texts = [as_text(text, column).strip() for text in texts]
    if not all(stripped_texts):
        raise ValueError(f"item {stripped_texts.index('') + 1} of {column!r} has no text; fill it in")
    if isinstance(labels, list) and len(labels) == len(texts) and None not in labels:
        return Options(stripped_texts, [as_text(label, column).strip() for label in labels])
    return Options(stripped_texts)


def _get_field(fields: object, keys: Sequence[str]) -> object:
    return next((value for key in keys if (value := get_nested_value(fields, [key])) is not None), None)


def _split_labelled_text(text: str) -> list[str]:
    """Split `A) 1 B) 2` or `a ) 1 , b ) 2` at its labels. Return nothing unless it starts with the first label."""
    if not (first := _LABEL_PREFIX.match(text := text.strip())) or first[1] not in "Aa":
        return []
    texts, start = [], first.end()
    for letter in LETTERS[1:] if first[1] == "A" else LETTERS[1:].lower():
        # Later labels have the first one's punctuation, which tells them from a letter in an option's text.
        label = re.escape(first[0].strip().replace(first[1], letter))
        if not (match := re.compile(rf"(?<=[\s,;]){label}").search(text, start)):
            break
        texts.append(text[start : match.start()].rstrip().rstrip(",;"))
        start = match.end()
    return [*texts, text[start:]] if texts else []


def _strip_labels(texts: list[str]) -> list[str]:
    stripped = [
        text[match.end() :] if (match := _LABEL_PREFIX.match(text)) and match[1].upper() == letter else ""
        for letter, text in zip(LETTERS, texts, strict=False)
    ]
    return stripped if all(stripped) else texts


def find_wrong_answer_columns(table: Table) -> list[str]:
    """Find the columns of a table that gives the correct option apart from the others, as GPQA and SciQ do."""
    for prefix in names.WRONG_ANSWER_PREFIXES:
        if columns := _find_consecutive(table, prefix, names.CHOICE_SUFFIXES[-1]):
            return columns
    listed = table.find_filled(*names.WRONG_ANSWERS)
    return [listed] if listed and as_list(table.rows[0].get(listed)) else []


def read_scored_options(row: Row, column: str) -> tuple[list[str], list[int]]:
    """Read options that carry their own scores, as in BIG-bench and TruthfulQA. Return them and the best indices."""
    match parse_structure(row.get(column)):
        case {"choices": list() as texts, "labels": list() as scores}:
            pass
        case dict() as fields:
            texts = [text for text, score in fields.items() if score is not None]
            scores = [fields[text] for text in texts]
        case _:
            raise ValueError(f'{column!r} is not an object; write it as {{"right option": 1, "wrong option": 0}}')
    if not 2 <= len(texts) == len(scores) <= len(LETTERS) or not all(
        isinstance(score, int | float) for score in scores
    ):
        raise ValueError(f"{column!r} needs 2 to {len(LETTERS)} choices, each with a numeric score; correct the row")
    best_indices = [index for index, score in enumerate(scores) if score == max(scores)]
    return [as_text(text, column).strip() for text in texts], best_indices


def get_shuffled_order(option_count: int, question: str) -> list[int]:
    """Return a permutation of the options that depends only on the question."""
    return sorted(range(option_count), key=lambda index: hashlib.sha256(f"{index} {question}".encode()).digest())
