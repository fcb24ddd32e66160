"""Works out which options the answers of a multiple-choice table name.

Whether `2` is an index from 0, an index from 1 or an option's text is decided for the whole table, since one row may
not tell.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from reckon_methods.datasets.cells import as_integer, as_list, as_text, missing
from reckon_methods.datasets.columns import LETTERS, column_key, is_named
from reckon_methods.datasets.options import Options
from reckon_methods.datasets.table import DataError, Row, Table

_LETTER = re.compile(r"(?:(?:option|choice)[ _]?)?\(?([A-Z])[).]?", re.IGNORECASE | re.ASCII)
_LABELLED_TEXT = re.compile(r"\(?([A-Za-z])\s?[).:-]\s*(.+)", re.DOTALL)
_SEPARATORS = re.compile(r"[\s,;/&\u3001]|and")
# If indices from 0 would lack a 0 less often than this, a table without one is rejected as ambiguous.
_MIN_PROBABILITY_OF_NO_ZERO = 0.25

_Indices = tuple[int, ...]  # of a row's correct options; empty if the answer names none


def _match_letter(answer: str, options: Options) -> _Indices:
    if answer in options.labels:
        return (options.labels.index(answer),)
    return (LETTERS.index(match[1].upper()),) if (match := _LETTER.fullmatch(answer)) else ()


def _match_index(answer: str, first_index: int) -> _Indices:
    return () if (index := as_integer(answer)) is None else (index - first_index,)


def _match_text(answer: str, options: Options) -> _Indices:
    if answer in options.texts:
        return (options.texts.index(answer),)
    if _LETTER.fullmatch(answer):  # `a` must not pass for the option `A`
        return ()
    texts = [text.casefold() for text in options.texts]
    if texts.count(answer.casefold()) == 1:
        return (texts.index(answer.casefold()),)
    if labelled := _LABELLED_TEXT.fullmatch(answer):
        index = LETTERS.index(labelled[1].upper())
        return (index,) if texts[index : index + 1] == [labelled[2].casefold()] else ()
    return ()


def _match_letters(answer: str, options: Options) -> _Indices:
    letters = _SEPARATORS.sub("", answer)
    if not set(letters) <= set(LETTERS) or len(set(letters)) < len(letters):
        return _match_letter(answer, options)
    return tuple(sorted(map(LETTERS.index, letters)))


_MATCHERS: dict[str, Callable[[str, Options], _Indices]] = {
    "letter": _match_letter,
    "from-0": lambda answer, _: _match_index(answer, 0),
    "text": _match_text,
    "from-1": lambda answer, _: _match_index(answer, 1),
    "letters": _match_letters,
}


def read_answer_text(row: Row, column: str) -> str:
    """Read the cell that names a row's correct options. A list's items are joined by commas."""
    value = row.get(column)
    items = as_list(value) if isinstance(value, list) or str(value).startswith(("['", '["')) else None
    if not (text := ", ".join(as_text(item, column).strip() for item in items or [value])):
        raise missing(column)
    return text


def is_choice_key(value: object, option_count: int) -> bool:
    """Return whether `value` could be the letter or the index of one of `option_count` options."""
    if (index := as_integer(value)) is not None:
        return 0 <= index <= option_count
    return any(index < option_count for index in _match_letter(str(value).strip(), Options([])))


@dataclass
class ChoiceKey:
    """The answers of the rows of `table`, each of which has options."""

    table: Table
    column: str
    option_columns: list[str]
    options: list[Options]

    def __post_init__(self) -> None:
        self._answers = self.table.convert(lambda row: read_answer_text(row, self.column))
        self._get_reading = cache(self._match_all)

    def resolve(self, answer_format: str | None) -> tuple[str, list[_Indices]]:
        """Return the format of the answers and each row's correct indices. Raises DataError if either is unclear."""
        formats = {"letter": ["letter", "letters"], None: list(_MATCHERS)}.get(answer_format, [str(answer_format)])
        formats = [name for name in formats if name in _MATCHERS] or list(_MATCHERS)
        if not (valid := [name for name in formats if self._is_valid(name)]):
            index = min((self._get_reading(name) for name in formats), key=lambda reading: reading.count(())).index(())
            raise self._make_error(
                index,
                f"names none of the {len(self.options[index].texts)} choices; in every row give the letter, "
                "or the index counted from 0, or the choice's text",
            )
        chosen = valid[0] if answer_format in _MATCHERS else self._choose_format(valid)
        return chosen, self._get_reading(chosen)

    def _is_valid(self, answer_format: str) -> bool:
        fits_first_row = _MATCHERS[answer_format](self._answers[0], self.options[0])  # spares most whole readings
        return bool(fits_first_row) and all(self._get_reading(answer_format))

    def _match_all(self, answer_format: str) -> list[_Indices]:
        matches = map(_MATCHERS[answer_format], self._answers, self.options)
        return [
            indices if all(0 <= index < len(options.texts) for index in indices) else ()
            for indices, options in zip(matches, self.options, strict=True)
        ]

    def _choose_format(self, valid: list[str]) -> str:
        if "letter" in valid:
            if (index := self._find_conflict("letter")) is not None:
                advice = f"may be a letter or a choice's text; {self._suggest('letter', 'text')}"
                if "text" in valid:
                    raise self._make_error(index, advice)
                self.table.warn(
                    f"the answer {self._answers[index]!r} in {self.table.counts} {self.table.rows[index].line} is also "
                    "another choice's text; it is read as a letter, like the other answers"
                )
            return "letter"
        first_index = self._get_declared_first_index()
        chosen = "from-1" if first_index == 1 and "from-1" in valid else valid[0]
        if "text" in valid and chosen != "text":
            if (index := self._find_conflict(chosen)) is None:
                return chosen
            # An integer beside options that are text is MMLU's index. Spreadsheets have no such types.
            is_typed = all(isinstance(row.get(self.column), int) for row in self.table.rows)
            if chosen == "from-1" or self.table.is_spreadsheet or not is_typed:
                advice = self._suggest("from-0", "from-1", "text")
                raise self._make_error(index, f"may be an index or a choice's text; {advice}")
        if chosen == "from-0" and "from-1" in valid and first_index is None:
            self._check_first_index()
        return chosen

    def _find_conflict(self, answer_format: str) -> int | None:
        """Find the first row whose answer is also the text of another option."""
        pairs = zip(self._get_reading(answer_format), self._get_reading("text"), strict=True)
        return next((index for index, (indices, by_text) in enumerate(pairs) if by_text and by_text != indices), None)

    def _get_declared_first_index(self) -> int | None:
        """Return the index of the first option, where the names of the columns tell it."""
        first_column = column_key(self.option_columns[0])
        is_numbered = len(self.option_columns) > 1
        if is_named(self.column, "label"):  # HellaSwag, PIQA and COPA count from 0, and Social IQa from 1
            return 0 if first_column in ("endings", "sol1", "choice1") or first_column.endswith("0") else None
        return int(first_column[-1]) if is_numbered and first_column.endswith(("0", "1")) else None

    def _check_first_index(self) -> None:
        doubt = f"no answer in {self.column!r} is 0, so it is ambiguous whether choices are counted from 0 or from 1"
        advice = self._suggest("from-0", "from-1")
        if math.prod(1 - 1 / len(options.texts) for options in self.options) < _MIN_PROBABILITY_OF_NO_ZERO:
            raise DataError(f"{self.table.source}: {doubt}; {advice}")
        self.table.warn(f"{doubt}; 0 is assumed, unless you {advice}")

    def _suggest(self, *formats: str) -> str:
        return "pass --answer-column " + " or ".join(repr(f"{self.column}:{name}") for name in formats)

    def _make_error(self, index: int, message: str) -> DataError:
        return self.table.error(self.table.rows[index].line, f"the answer {self._answers[index]!r:.60} {message}")
