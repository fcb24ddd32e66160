"""Reads gold answers in the forms that data sets store them."""

import json
import math
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from reckon_methods.answers.boxes import BOX, find_boxed
from reckon_methods.answers.markers import hashed_answer
from reckon_methods.answers.notation import MAX_ANSWER_LENGTH, tidy
from reckon_methods.answers.numerals import read_number
from reckon_methods.answers.plain import Kind, for_display, kind_of, parse_json_object
from reckon_methods.answers.sentences import is_formula

_QUOTED_LIST = re.compile(r"""\[(["'])[^"']*\1(?:, ?\1[^"']*\1)*\]""")  # a list in a CSV cell
_INTEGER = re.compile(r"-?[1-9][0-9]*")
_SIMPLE_MEASURE = re.compile(r".*[\d}](?: [mb]illion)? ?([^\W\d]+|\\text\{\w\}|[°¢]|[ap]\.m)")
_MAX_TERM_WORDS = 5


@dataclass(frozen=True)
class Gold:
    """Everything that a row says about its correct answer."""

    text: str
    items: tuple[str, ...] = ()
    """The items of a list, which are either parts or spellings of the answer. A single item is the answer with the
    detail that `text` omits, such as its currency."""
    alternatives: tuple[str, ...] = ()
    """Further answers, each correct alone."""
    choices: tuple[str, ...] = ()
    """The options of a multiple-choice question, in letter order."""

    @property
    def full_text(self) -> str:
        return self.items[0] if len(self.items) == 1 else self.text

    @property
    def needs_same_wording(self) -> bool:
        """Whether this is free text or malformed LaTeX, so that a correct reply in other words is graded wrong."""
        text = self.full_text
        if len(self.items) > 1 or parse_json_object(text) or kind_of(text) is not Kind.OTHER:
            return False
        word_count = len(re.findall(r"(?<![\\\w])[^\W\d]{2,}", text)) + len(re.findall("[\u3040-\u9fff]", text)) // 2
        braces = re.sub(r"\\[{}]", "", text)
        return (word_count > _MAX_TERM_WORDS and not is_formula(text)) or braces.count("{") != braces.count("}")


def parse_gold(value: object) -> Gold:
    """Parse a data set's cell as a gold answer. Raises ValueError if it cannot be graded."""
    if isinstance(value, Gold):
        return value
    value = _parse_quoted_list(value)
    text = normalise_gold(value)
    if len(text) > MAX_ANSWER_LENGTH:
        raise ValueError(f"the gold answer has {len(text):,} characters, and the limit is {MAX_ANSWER_LENGTH:,}")
    items = value if isinstance(value, list | tuple) else [value]
    if len(items) > 1:
        return Gold(
            text, tuple(_part(item) if isinstance(item, list | tuple) else parse_gold(item).full_text for item in items)
        )
    if text == value or not isinstance(items[0], str):
        return Gold(text)
    stated = _find_stated_answer(items[0])
    number = read_number(stated)
    omits_detail = number.unit if number else len(stated) > len("option C") or ". " in stated
    return Gold(text, (stated,) if stated != text and omits_detail else ())


def _parse_quoted_list(value: object) -> object:
    is_list = isinstance(value, str) and _QUOTED_LIST.fullmatch(value)
    return re.findall(r"""["']([^"']*)["']""", str(value)) if is_list else value


def normalise_gold(value: object) -> str:
    """The answer that `value` holds, as text. Raises ValueError if it holds none."""
    match value := _parse_quoted_list(value):
        case bool():
            return "yes" if value else "no"
        case int():
            return str(Decimal(value))  # str() refuses huge integers
        case float() | Decimal() if math.isfinite(value):
            return _from_text(str(value))
        case str():
            return _from_text(value)
        case dict() if value:
            return json.dumps(value, ensure_ascii=False, default=str)
        case [*parts] if parts:
            return ", ".join(_part(part) if len(parts) > 1 else normalise_gold(part) for part in parts)
    raise ValueError(f"not a usable gold answer: {value!r:.80}")


def _part(value: object) -> str:
    text = normalise_gold(value)
    return f"({text})" if isinstance(value, list | tuple) and len(value) > 1 else text


@lru_cache(maxsize=1)  # parse_gold needs it for the text, and again for the unit
def _find_stated_answer(text: str) -> str:
    if BOX.search(text):
        answer = boxed.answer if (boxed := find_boxed(text)) else None
    elif "####" in text:
        answer = hashed_answer(text) or tidy(text.rpartition("####")[2])
    else:
        # "$1$,$234$" is two answers, and must not turn into 1,234 when its dollar signs go.
        answer = tidy(re.sub(r"\$,(?=\$)", "$, ", text.rpartition("\nA: ")[2]))
    if not answer:
        raise ValueError(f"no gold answer in {text!r:.80}")
    return answer


def _from_text(text: str) -> str:
    if _INTEGER.fullmatch(text):
        return text
    answer = _find_stated_answer(text)
    if not (number := read_number(answer)):
        return for_display(answer)
    # Stored runs hold a fingerprint of this text, which keeps a simple measure and omits any other unit.
    measure = _SIMPLE_MEASURE.fullmatch(answer) if number.unit else None
    is_currency_sign = measure and measure[1] not in text and measure[1].isalpha()
    if (measure and not is_currency_sign) or answer.endswith(")"):
        return answer
    padded = re.fullmatch(r"(-?)0*?([1-9]\d*+|0)(?:\.0+)?", number.text)
    return padded[1] + padded[2] if padded else number.text
