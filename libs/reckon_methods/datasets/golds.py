"""Reads a column of gold answers, and refuses those that a spreadsheet has made ambiguous."""

import contextlib
import datetime
import re
from dataclasses import replace

from reckon_methods.answers import Gold, extract_answer, parse_gold, split_thinking
from reckon_methods.datasets.cells import as_list, as_text, missing
from reckon_methods.datasets.columns import ACCEPTED_ANSWERS, ALIASES, RESPONSE, is_named
from reckon_methods.datasets.conversations import REPLY, read_reply
from reckon_methods.datasets.nested import is_empty, parse_structure
from reckon_methods.datasets.table import Row, Table

_AMOUNT = re.compile(r"[-+\u2212$€£ ]{0,4}(\d[\d.,\s]{0,40}\d)\s?(?:[%€£°]|[^\W\d]{1,12})?")
_DECIMAL_COMMA = re.compile(r"(?:\d+|\d{1,3}(?:[.\s]\d{3})+),\d+")
_DECIMAL_POINT = re.compile(r"[\d,]+\.\d+")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_POINT_GROUPS = re.compile(r"[1-9]\d{0,2}(?:\.\d{3}){2,}")
_ACCOUNTING = re.compile(r"\([$€£]?((?:\d+|\d{1,3}(?:,\d{3})+(?=\.))(?:\.\d+)?)\)|(\d[\d.,]*)-")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DAMAGED = re.compile(
    rf"(?P<error>#(?:N/A|[A-Z/0]+[!?]|##+))|(?P<formula>=.+)|(?P<date>\d\d?-{_MONTH}|{_MONTH}-\d\d)"
    r"|(?P<rounding>-?\d[.,]\d{5}E\+[1-9]\d)"
)
_MARKED = re.compile(r"\\(?:boxed|fbox|framebox)|####")
_PLACEHOLDERS = frozenset({"n/a", "nan", "NaN", "N/A", "NULL", "<NA>", "TBD", "TODO"})
_LONGEST_BARE_SOLUTION = 30
_SENTENCE = re.compile(r"\S+(?: \S+){2,}[.!]")

WORKED_ANSWER = (*RESPONSE, REPLY)  # these columns hold a reply that ends in its answer


def read_golds(table: Table, column: str, answer_format: str | None = None, *, is_flagged: bool = False) -> list[Gold]:
    """Read each row's gold. A column that `is_flagged` by the user may hold any text as its answer."""
    decimal_mark = _find_decimal_mark(table, column, answer_format)
    alias_column = table.find(*ALIASES)
    is_solution, is_worked = is_named(column, "solution"), is_named(column, *WORKED_ANSWER)
    lists_alternatives = is_named(column, *ACCEPTED_ANSWERS)

    def read(row: Row) -> Gold:
        value, *alternatives = _get_accepted_values(row.get(column), lists_alternatives) or [None]
        value = read_reply(value, column) if is_worked else value
        if value is None or (is_empty(value) and not isinstance(value, float)):
            raise missing(column)
        if isinstance(value, str | datetime.date | datetime.time | datetime.timedelta):
            value = text = as_text(value, column).strip()
            if text in _PLACEHOLDERS:
                raise ValueError(f"{column!r} is the placeholder {text!r}; fill it in, or delete the row")
            if is_solution and len(text) > _LONGEST_BARE_SOLUTION and not _MARKED.search(text):
                text = value = _extract_final_answer(text, column, allow_unmarked=False)
            elif is_worked:
                text = value = _extract_final_answer(text, column, allow_unmarked=is_flagged)
            if table.is_spreadsheet or answer_format == "decimal-comma":
                _refuse_damage(text)
                value = _normalise_number(text, column, decimal_mark)
                if text.startswith(("['", '["')):  # unquoted, [1, 2] is an interval
                    value = as_list(text) or text
        try:
            gold = parse_gold(value)
        except ValueError as error:
            raise ValueError(f"{error}; correct {column!r}") from None
        as_text(gold.text, column)
        return _add_alternatives(gold, [*alternatives, *(as_list(row.get(alias_column)) or ())])

    return table.convert(read)


def _get_accepted_values(value: object, lists_alternatives: bool) -> list[object]:
    """List the answers in a cell of which any one is correct."""
    match parse_structure(value):
        case {"text": list() as texts, "answer_start": _}:  # SQuAD on the hub
            return texts
        case {"value": text, "aliases": list() as aliases} | {"Value": text, "Aliases": list() as aliases}:  # TriviaQA
            return [text, *aliases]
        case {"target": target, **others} if not others:  # verl's search tasks
            return target if isinstance(target, list) else [target]
        case {"text": list() as texts} if lists_alternatives:
            return texts
    if lists_alternatives and (items := as_list(value)) is not None:
        return [item.get("text", item) if isinstance(item, dict) else item for item in items]
    return [value]


def _add_alternatives(gold: Gold, values: list[object]) -> Gold:
    texts = []
    for value in values:
        with contextlib.suppress(ValueError):  # an alias that holds no answer can match no reply
            texts.append(parse_gold(value).text)
    return (
        replace(gold, alternatives=tuple(text for text in dict.fromkeys(texts) if text != gold.text)) if texts else gold
    )


def _extract_final_answer(reply: str, column: str, *, allow_unmarked: bool) -> str:
    content = split_thinking(reply).content.strip()
    if _MARKED.search(content):
        return content
    if (answer := extract_answer(content, marked_only=True)) is not None:
        return answer
    if allow_unmarked or (len(content) <= _LONGEST_BARE_SOLUTION and not _SENTENCE.fullmatch(content)):
        return content
    raise ValueError(f"{column!r} has no \\boxed{{...}} answer; add one, or use --answer-column")


def _find_decimal_mark(table: Table, column: str, answer_format: str | None) -> str | None:
    """Return the column's decimal mark, or None if nothing shows it."""
    if answer_format in ("decimal-comma", "decimal-point"):
        return "," if answer_format == "decimal-comma" else "."
    # Comma-separated files come from locales with a decimal point, and so does MGSM, which has tabs and no header.
    if table.delimiter in (None, ",") or (table.delimiter == "\t" and not table.has_header):
        return "."
    amounts = (_AMOUNT.fullmatch(str(row.get(column)).strip()) for row in table.rows)
    numbers = [amount[1] for amount in amounts if amount and not _GROUPED.fullmatch(amount[1])]
    if any(map(_DECIMAL_POINT.fullmatch, numbers)):
        return "."
    # Spreadsheets write semicolons where the comma is taken. Between tabs, 1,5 may as well be two values.
    return "," if table.delimiter == ";" and any(map(_DECIMAL_COMMA.fullmatch, numbers)) else None


def _refuse_damage(text: str) -> None:
    if damaged := _DAMAGED.fullmatch(text):
        raise ValueError(
            f"the answer {text!r:.60} looks like a spreadsheet's {damaged.lastgroup}; "
            "format the column as text and type the value again"
        )


def _normalise_number(text: str, column: str, decimal_mark: str | None) -> str:
    """Rewrite an amount that has a decimal comma with a point. Raises ValueError for one that is ambiguous."""
    if negative := _ACCOUNTING.fullmatch(text):
        size = negative[1] or negative[2]
        raise ValueError(f"the answer {text!r:.60} may be negative; write -{size:.60} or {size:.60}")
    if not (amount := _AMOUNT.fullmatch(text)):
        return text
    digits = amount[1]
    if not any(pattern.fullmatch(digits) for pattern in (_GROUPED, _DECIMAL_COMMA, _POINT_GROUPS)):
        return text
    whole, pointed = re.sub(r"\D", "", digits), re.sub(r"[.\s]", "", digits).replace(",", ".")
    if decimal_mark == ",":
        return text.replace(digits, pointed, 1)
    flag = f"pass --answer-column {f'{column}:decimal-comma'!r}"
    if _GROUPED.fullmatch(digits):
        if decimal_mark == ".":
            return text
        decimal = digits.replace(",", ".")
        raise ValueError(f"the answer {text!r} may be {whole} or {decimal}; {flag} or {f'{column}:decimal-point'!r}")
    if _DECIMAL_COMMA.fullmatch(digits):
        raise ValueError(
            f"the answer {text!r} may have a decimal comma; write {pointed} or {flag}, "
            "or for two values put a space after the comma"
        )
    raise ValueError(f"the answer {text!r} seems to have points between its thousands; write {whole} or {flag}")
