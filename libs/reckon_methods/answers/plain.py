"""The answers that need no algebra: numbers, choice letters, yes and no, and words."""

import json
import re
from enum import Enum, auto

from reckon_methods.answers.choices import are_different_names, read_choice, read_letter_set
from reckon_methods.answers.notation import MAX_ANSWER_LENGTH, is_json
from reckon_methods.answers.numerals import Number, read_local_number, read_number, same_number

VERDICTS = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
TRANSLATED_VERDICTS = {
    **dict.fromkeys(
        ("ja", "wahr", "oui", "vrai", "sí", "verdadero", "sì", "verdadeiro", "да", "是", "是的", "对", "正确", "はい"),
        "yes",
    ),
    **dict.fromkeys(
        ("nein", "falsch", "non", "faux", "falso", "não", "нет", "否", "不是", "错", "错误", "いいえ"), "no"
    ),
}

_PHRASE = re.compile(r"[\w '.!?&-]+")
_DATE = re.compile(r"\d{4}([-/])\d\d\1\d\d")
_WORD = re.compile(r"[^\W_]+")
_FUNCTIONS = frozenset({"sqrt", "sin", "cos", "tan", "log", "exp", "inf", "infinity", "and"})


class Kind(Enum):
    NUMBER = auto()
    CHOICE = auto()
    VERDICT = auto()
    OTHER = auto()


def kind_of(text: str) -> Kind:
    if read_number(text):
        return Kind.NUMBER
    if read_verdict(text):
        return Kind.VERDICT
    letters = read_letter_set(text)
    is_selection = letters and list(letters) == sorted(letters)
    return Kind.CHOICE if is_selection or read_choice(text) else Kind.OTHER


def read_verdict(text: str) -> str | None:
    word = text.lower().rstrip("!")
    return VERDICTS.get(word) or TRANSLATED_VERDICTS.get(word)


def for_display(text: str) -> str:
    """A tidied answer without what surrounds its value: separators, a unit, an option's wording."""
    if number := read_number(text):
        return number.text
    return text if len(text) == 1 else read_choice(text) or VERDICTS.get(text.lower().rstrip("!")) or text


def compare_plainly(a: str, b: str) -> bool | None:
    """Whether two tidied answers are equal, or None if it takes algebra to tell."""
    if not a or not b:
        return False
    if a == b:
        return True
    if max(len(a), len(b)) > MAX_ANSWER_LENGTH:
        return False
    number_a, number_b = read_number(a), read_number(b)
    if number_a and number_b:
        return same_number(number_a, number_b)
    if (number := number_a or number_b) and (other := _read_beside(b if number_a else a, number)):
        # Against "2,100", the text "100,2" may be a list, which takes algebra.
        return same_number(number, other) or (None if "," in a and "," in b else False)
    if "\\text" in a + b and _without_unit_font(a) == _without_unit_font(b):
        return True
    if _DATE.fullmatch(a) or _DATE.fullmatch(b):  # not a subtraction
        return a.replace("/", "-") == b.replace("/", "-")
    if read_verdict(a) or read_verdict(b):
        return read_verdict(a) == read_verdict(b)
    choice_a, choice_b = read_choice(a), read_choice(b)
    if choice_a and choice_b:
        return choice_a == choice_b and not are_different_names(a, b)
    letters_a, letters_b = read_letter_set(a), read_letter_set(b)
    if letters_a and letters_b and not (a.isalpha() and b.isalpha()):
        is_sequence = any(text.isalpha() and list(text) != sorted(text) for text in (a, b))  # "CAB"
        return letters_a == letters_b if is_sequence else set(letters_a) == set(letters_b)
    if (objects := [parse_json_object(a), parse_json_object(b)]) != [None, None]:
        return objects[0] == objects[1]
    if (number_a or number_b) and (choice_a or choice_b) and "e" not in (a, b):
        return False
    if (not number_a and _is_phrase(a)) or (not number_b and _is_phrase(b)):
        return get_spelling(a) == get_spelling(b)
    return None


def parse_json_object(text: str) -> str | None:
    """Parse a non-empty JSON object, or an array that holds one, into a form that ignores spacing and key order."""
    if not is_json(text):
        return None
    try:
        return json.dumps(json.loads(text, parse_float=_parse_json_float), sort_keys=True)
    except (ValueError, RecursionError):
        return None


def _parse_json_float(digits: str) -> float | int:
    return int(value) if (value := float(digits)).is_integer() else value


def _read_beside(text: str, number: Number) -> Number | None:
    """Beside a number, "3,5" is a decimal; beside one with a unit, the m of "5 m" is a unit too."""
    return read_local_number(re.sub(r"(?<=\d) ?([a-zA-Z])(?=$|\^)", r" \\text{\1}", text) if number.unit else text)


def _without_unit_font(text: str) -> str:
    return re.sub(r" ?(?:\\text\{([a-zA-Z])\}|([a-zA-Z]))", r"\1\2", text)


def _is_phrase(text: str) -> bool:
    """Read as algebra, words are products of letters, and "listen" would equal "silent"."""
    if not _PHRASE.fullmatch(text) or "_" in text:
        return False
    words = _WORD.findall(text.lower())
    if _FUNCTIONS.intersection(words) or ("-" in text and all(len(word) < 4 for word in words)):
        return False
    return any(len(word) > 2 and word.isalpha() for word in words)


def get_spelling(text: str) -> str:
    """Remove what does not distinguish two phrases: case, spacing, punctuation and a leading article."""
    text = re.sub(r"^(?:the|an?) (?=\w{3})", "", text.casefold())
    return re.sub(r"[\s'\"«»¿¡!?]|[.,;:](?!\d)|(?<=[^\W\d])-(?=[^\W\d])", "", text)
