"""Assembles a row's question from every column that holds a part of it, and reports text that is left over."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from reckon_methods.datasets import columns as names
from reckon_methods.datasets.cells import as_list, as_text, missing
from reckon_methods.datasets.columns import Columns, column_key, is_named
from reckon_methods.datasets.conversations import format_question, parse_turns, split_reply
from reckon_methods.datasets.nested import is_empty, parse_structure
from reckon_methods.datasets.table import Row, Table

_MIN_DUPLICATE_LENGTH = 20  # a shorter part may occur in the question by chance
# Three words, or several characters of a script that has no spaces.
_PROSE = re.compile(r"\S\s++\S++\s++\S|[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{6}")
_ID = re.compile(r"[\w/:#-]+(?:\.[\w/-]+)*", re.ASCII)
_TEMPLATES = ("instruction", "input")  # beside a question, these may be its formatted prompt
_MAX_DEPTH = 4
_NOT_QUESTION_TEXT = frozenset(
    column_key(name)
    for name in (
        *(*names.ANSWER, *names.OTHER_ANSWER, *names.ACCEPTED_ANSWERS, *names.ALIASES),
        *(
            *names.SOLUTION,
            *names.RESPONSE,
            "rationale",
            "cot_content",
            "equation",
            "formula",
            "facts",
            "decomposition",
        ),
        *("id", "source", "data_source", "url", "license", "canary", "author", "split", "extra_info"),
        *("subject", "topic", "category", "subcategory", "subfield", "domain", "type", "level", "difficulty", "tags"),
    )
)


class QuestionColumns(NamedTuple):
    main: str
    """The column that every row must fill."""
    parts: list[str]
    """The columns whose text is joined, in order. `main` is one of them."""
    images: list[str]
    is_complete: bool = False
    """True if the user listed the columns, so that the rest are known to be something else."""


def find_question_columns(table: Table, flags: Columns) -> QuestionColumns:
    """Find the question and its known companions. A flag that lists columns with commas is taken as complete."""
    if flags.question and not table.find(flags.question):
        parts = table.require_several("question", flags.question)
        return QuestionColumns(parts[-1], parts, [], is_complete=True)
    main = table.require("question", flags.question, ("question.stem", *names.QUESTION, *names.OTHER_QUESTION))
    # Elsewhere `system` may name a model, or an organ system.
    system = ["system"] if is_named(main, *names.CONVERSATION, "instruction") else []

    def find_all(candidates: Iterable[str]) -> list[str]:
        columns = filter(None, map(table.find, candidates))
        return [column for column in columns if not is_named(column, main, *flags.get_names())]

    before = [column for column in find_all([*system, *names.BEFORE_QUESTION]) if not _holds_ids(table, column)]
    parts = [*before, main, *find_all(names.AFTER_QUESTION)]
    return QuestionColumns(main, parts, [] if flags.question else find_all(names.IMAGE))


def _holds_ids(table: Table, column: str) -> bool:
    """Return whether a column such as `document` only refers to its text, with values like `17` or `a/b.pdf`."""
    cells = (row.get(column) for row in table.rows)
    return not is_named(column, "context") and all(is_empty(cell) or _ID.fullmatch(str(cell)) for cell in cells)


def read_question(row: Row, columns: QuestionColumns) -> str:
    """Join the row's parts of its question."""
    for column in columns.images:
        if not is_empty(row.get(column)):
            raise ValueError(
                f"{column!r} holds an image, and Reckon reads only text; delete the row, "
                f"or ask without the image with --question-column {columns.main}"
            )
    if not (question := _read_main_text(row, columns.main)):
        raise missing(columns.main)
    parts = []
    for column in columns.parts:
        text = question if column == columns.main else _format_part(row.get(column), column)
        is_required = column == columns.main or columns.is_complete or is_named(column, "context")
        if text and (is_required or not _is_duplicate(text, column, question, columns)):
            parts.append(text)
    return "\n\n".join(parts)


def _read_main_text(row: Row, column: str) -> str:
    if not (turns := parse_turns(value := row.get(column), column)):
        return "" if is_empty(value) else as_text(value, column).strip()
    # A conversation ends with its reply. In a prompt, a last assistant turn is a prefill.
    return format_question(split_reply(turns)[0] if is_named(column, *names.CONVERSATION) else turns, column)


def _format_part(value: object, column: str) -> str:
    if is_empty(value):
        return ""
    # Stored runs fingerprint a `context` that is text as it is, even where it spells out a list.
    items = None if isinstance(value, str) and is_named(column, "context") else as_list(value)
    if items and all(isinstance(item, str) for item in items):
        value = "\n".join(map(str, items))
    elif isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return as_text(value, column).strip()


def _is_duplicate(text: str, column: str, question: str, columns: QuestionColumns) -> bool:
    """Return whether the question has this part already, or the part is the question in a prompt template."""
    is_template = is_named(column, *_TEMPLATES) and is_named(columns.main, *names.QUESTION)
    return (
        text == question
        or (len(text) >= _MIN_DUPLICATE_LENGTH and text in question)
        or (is_template and len(question) >= _MIN_DUPLICATE_LENGTH and question in text)
    )


def report_unused_text(
    table: Table, columns: QuestionColumns, questions: Sequence[str], used_columns: Iterable[str]
) -> None:
    """Warn about each column whose prose is in no question, unless it is known to be something else."""
    if columns.is_complete:
        return
    included = [column for column in columns.parts if column == columns.main or not is_named(column, *_TEMPLATES)]
    skipped = {*_NOT_QUESTION_TEXT, *map(column_key, [*used_columns, *included])}
    unused = []
    for row, question in zip(table.rows, questions, strict=True):
        for key in (key for key in row.cells if key not in skipped):
            for path, text in _iterate_texts(table.names[key], row.cells[key], skipped):
                if _PROSE.search(text) and "".join(text.split()) not in "".join(question.split()):
                    unused.append(path)
                    skipped.add(column_key(path))
    if unused:
        table.warn(
            f"the model is not shown the text in {', '.join(map(repr, unused)):.300}; "
            "if it is part of the question, list all of the question's columns in --question-column, joined by commas"
        )


def _iterate_texts(path: str, value: object, skipped: set[str], depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yield each string in a cell with its dotted path, less the paths whose keys are in `skipped`."""
    if depth > _MAX_DEPTH or {column_key(path), column_key(path.rpartition(".")[2])} & skipped:
        return
    if isinstance(value := parse_structure(value), str):
        yield path, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _iterate_texts(f"{path}.{name}", item, skipped, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _iterate_texts(path, item, skipped, depth + 1)
