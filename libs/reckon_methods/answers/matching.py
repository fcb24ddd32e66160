"""Decides which comparisons make a reply correct, given everything that a row says about its gold answer."""

import re
from contextlib import suppress
from string import ascii_uppercase
from typing import NamedTuple

from reckon_methods.answers.boxes import BOX, find_boxed
from reckon_methods.answers.choices import read_expected_choice
from reckon_methods.answers.extract import find_answer, normalize_prose
from reckon_methods.answers.gold import Gold, normalise_gold
from reckon_methods.answers.markers import find_announced_text
from reckon_methods.answers.notation import JSON_START, MAX_ANSWER_LENGTH, tidy
from reckon_methods.answers.numerals import is_rounding_of, read_number
from reckon_methods.answers.plain import Kind, compare_plainly, get_spelling, kind_of, parse_json_object
from reckon_methods.answers.prose import sentences_of
from reckon_methods.answers.sentences import is_formula
from reckon_methods.answers.thinking import split_thinking
from reckon_methods.answers.units import have_conflict

_ONE_GROUP = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}(?![\d.,])")  # 1.200 and 3,142 depend on the language
_DECIMAL_COMMA_LANGUAGE = re.compile(
    r"\b(?:ist|sind|und|Antwort|kostet|zahlt|est|sont|réponse|paie|coûte|es|respuesta|cuesta|paga|é|resposta|è|"
    r"risposta|antwoord)\b|\d ?€|[\u0430-\u044f]{3}"
)
_JSON_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[\]{}]')


class Comparisons(NamedTuple):
    answer: str | None
    """What the reply states, with its unit."""
    alternatives: list[list[tuple[str, str]]]
    """The reply is correct if, in any alternative, the two answers of every pair are equal."""


def plan_comparisons(response: str, gold: Gold) -> Comparisons:
    """Find the answer of `response`, and list the comparisons with `gold` that decide it."""
    if not gold.items and not gold.alternatives:
        return _plan_for_answer(response, gold.text, gold)
    plans = [_plan_for_answer(response, expected, gold) for expected in _list_accepted_answers(gold)]
    answer = next((plan.answer for plan in plans if plan.answer), None)
    alternatives = [pairs for plan in plans for pairs in plan.alternatives]
    if answer and len(gold.items) > 1 and len(set(gold.items)) > 1:  # spellings that only algebra can recognise
        alternatives.append([(answer, item) for item in gold.items])
    return Comparisons(answer, alternatives)


def _list_accepted_answers(gold: Gold) -> list[str]:
    spellings = gold.items if len(gold.items) > 1 and _are_spellings(gold.items) else ()
    return [gold.full_text, *spellings, *map(tidy, gold.alternatives)]


def _are_spellings(items: tuple[str, ...]) -> bool:
    """Distinct values and letters are the parts of one answer. Words, roundings and other units are spellings."""
    first, *others = numbers = [read_number(item) for item in items]
    if first and all(numbers):
        return all(
            is_rounding_of(first, other) or is_rounding_of(other, first) or have_conflict(first.unit, other.unit)
            for other in others
            if other
        )
    return any(not number and _is_wording(item) for number, item in zip(numbers, items, strict=True))


def _is_wording(text: str) -> bool:
    return len(text) > 1 and not is_formula(text) and bool(re.search(r"(?<![\\a-zA-Z])[^\W\d_][^\W\d_]|\w\.\w\.", text))


def _plan_for_answer(response: str, expected: str, gold: Gold) -> Comparisons:
    if gold.choices and expected.isupper() and expected.isalpha():
        expected = ", ".join(sorted(expected))
    kind = kind_of(expected)
    if kind is Kind.OTHER and _repeats_text(split_thinking(response).content.strip(), expected):
        return Comparisons(expected, [[]])
    if not (answer := find_answer(response, kind)):
        answer = find_answer(response, Kind.OTHER, marked_only=True) if gold.choices else None
    if not answer:
        return Comparisons(None, [])
    if kind is Kind.CHOICE and kind_of(answer) is not kind:
        answer = _find_option_letter(answer, gold.choices) or read_expected_choice(answer) or answer
    readings = _list_number_readings(answer, response) if kind is Kind.NUMBER else [answer]
    alternatives = [[(reading, expected)] for reading in readings]
    if ", " in answer and (boxed := find_boxed(response)) and boxed.answer == answer and len(boxed.parts) > 1:
        alternatives.append([(part, expected) for part in boxed.parts])  # one value, boxed in several forms
    return Comparisons(answer, alternatives)


def _find_option_letter(answer: str, options: tuple[str, ...]) -> str | None:
    letters = [
        letter
        for letter, option in zip(ascii_uppercase, options, strict=False)
        if compare_plainly(answer, tidy(option))
    ]
    return letters[0] if len(letters) == 1 else None


def _list_number_readings(answer: str, response: str) -> list[str]:
    """In a language with a decimal comma, models write one group of three digits in either convention."""
    if not (group := _ONE_GROUP.match(answer)) or not _DECIMAL_COMMA_LANGUAGE.search(response[-2_000:]):
        return [answer]
    integer, decimal = answer.replace(group[1], "", 1), answer.replace(group[1], ".", 1)
    return [integer] if group[0].endswith("0") else [integer, decimal]


def _repeats_text(content: str, expected: str) -> bool:
    """Decide whether the reply gives a gold that is a sentence, a name or a JSON object, which no rule extracts."""
    if len(content) <= MAX_ANSWER_LENGTH and not BOX.search(content) and "####" not in content:
        with suppress(ValueError):
            if normalise_gold(content) == expected:
                return True
    content = content[-MAX_ANSWER_LENGTH:]
    if expected_object := parse_json_object(expected):
        return _find_last_json_object(content) == expected_object
    if not _is_wording(expected):
        return False
    if boxed := find_boxed(content):
        candidates = [] if find_answer(content, Kind.OTHER) != boxed.answer else [boxed.answer]
    elif announced := find_announced_text(text := normalize_prose(content)):
        candidates = [text, announced, announced.partition("\n")[0], *sentences_of(announced)[:1]]
    else:
        last_line = text.rstrip("`\n ").rpartition("\n")[2]
        candidates = [text, last_line, last_line.partition(":")[2], last_line.rpartition(" is ")[2]]
    return get_spelling(expected) in {get_spelling(tidy(candidate)) for candidate in candidates}


def _find_last_json_object(text: str) -> str | None:
    """Find the last top-level object or array, wherever it stands: alone, fenced, boxed or after a preamble."""
    last, start, depth = None, 0, 0
    text = text.replace("\\{", "{").replace("\\}", "}")
    for token in _JSON_TOKEN.finditer(text):
        if token[0] in "{[" and (depth or JSON_START.match(text, token.start())):
            start, depth = start if depth else token.start(), depth + 1
        elif token[0] in "}]" and depth and not (depth := depth - 1):
            last = parse_json_object(tidy(text[start : token.end()])) or last
    return last
