"""Reads the answer out of running text that does not mark it."""

import re

from reckon_methods.answers.choices import (
    find_abstention,
    find_leading_letter,
    find_mentioned_letter,
    find_selected_letter,
    read_choice,
    read_letter_set,
)
from reckon_methods.answers.notation import MAX_ANSWER_LENGTH, tidy
from reckon_methods.answers.numerals import read_local_number
from reckon_methods.answers.plain import TRANSLATED_VERDICTS, VERDICTS, Kind, for_display, read_verdict
from reckon_methods.answers.sentences import is_formula, named_number_in, result_of

_SENTENCE_END = re.compile(
    r" (?<=[.!?] )(?<!\b[A-Z]\. )(?<!^[a-j]\. )(?<!\bM[rs]\. )(?<!\bMrs\. )"
    r"(?!(?<=[\w)]! )(?:[-+*/=\u00d7·] |\\(?:times|cdot|div)|[\d(]{1,9}\)?!))"  # a factorial inside a formula
    r" *+(?=[^a-z ])|\n"
)
_CONCLUDING = re.compile(r"\W{0,4}(?:so|therefore|thus|hence|finally|in total|in conclusion|overall)\b", re.I)
_AFTERTHOUGHT = re.compile(
    r"\W{0,4}(?:note\b|question:|this is because|let me know|i hope|"
    r"hope (?:this|that)|(?:to )?(?:check|verify):)",
    re.I,
)
_LEADING_VERDICT = re.compile(
    rf"(?:(?:so|therefore|thus|hence),? )?({'|'.join(VERDICTS | TRANSLATED_VERDICTS)})(?:$|[,.;:!]| [-—(]| because)",
    re.IGNORECASE,
)
_ANY_VERDICT = re.compile(r"\b(yes|(?<!not )true|(?<!not )false|no(?! \w))\b", re.IGNORECASE)
_CLOSING_VERDICT = re.compile(
    r"(?:\b(?:claim|statement|assertion) is (?P<negation>not )?(?P<word>true|false|correct|incorrect|wrong)"
    r"|\b(?:so|therefore|thus|hence),? (?P<bare>yes|no))\W{0,4}$",
    re.IGNORECASE,
)
_NOT_AN_ANSWER = re.compile(
    r"\b(?:i|we|you|he|she|it|they|let|let's|is|are|was|not|sorry|sure|okay|hmm|wait|cannot|can't|don't|unknown|step|answer|"
    r"idea|first|so|correct|incorrect|follows|below)\b|[:?]|\d\S* \w",
    re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^[#* ]{0,8}\d{1,2}[.)] (?=\S)", re.MULTILINE)
_BOLD = re.compile(r"(?<![\w)*])\*\*([^*\n]{1,200})\*\*(?!:)")
_LONGEST_SENTENCE = 2_000
_MOST_SENTENCES = 40


def sentences_of(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def whole_value(text: str) -> str | None:
    """The text itself, if it is nothing but a value."""
    value = tidy(text)
    if len(value) > MAX_ANSWER_LENGTH:
        return None
    is_value = read_local_number(value) or read_verdict(value) or read_choice(value) or is_formula(value)
    return value if is_value or read_letter_set(value) or (len(value) == 1 and value.isalpha()) else None


def short_phrase(text: str) -> str | None:
    """The text itself, if it could be a name or a term: "Paris", "carbon dioxide"."""
    if len(text) > 80 or _NOT_AN_ANSWER.search(text):
        return None
    phrase = re.sub(r"^\((.*)\)$", r"\1", tidy(text))
    return phrase if 0 < len(phrase.split()) <= 5 and re.fullmatch(r"[^\W\d][\w '.,&-]*", phrase) else None


def leading_word(sentence: str, kind: Kind) -> str | None:
    """The verdict or choice that a sentence opens with: "No, it cannot", "C, because ..."."""
    if kind is Kind.NUMBER:
        return None
    opening = tidy(sentence[:80])
    if kind in (Kind.VERDICT, Kind.OTHER) and (verdict := _LEADING_VERDICT.match(opening)):
        return read_verdict(verdict[1])
    if kind is Kind.VERDICT or not (letter := find_leading_letter(opening, is_expected=kind is Kind.CHOICE)):
        return None
    if re.match(r"\(?[A-Z]\)?(?:,| or| and) \(?[A-Z]\b", opening):  # one of several
        return None
    return opening if read_choice(opening) == letter else letter  # the text tells "A. Lincoln" from "A. Einstein"


def stated_in(sentence: str, kind: Kind) -> str | None:
    sentence = sentence[-_LONGEST_SENTENCE:]
    if kind is Kind.NUMBER:
        return result_of(sentence)
    if kind is not Kind.CHOICE and (verdict := _find_verdict(sentence, is_expected=kind is Kind.VERDICT)):
        return verdict
    if kind is Kind.VERDICT:
        return None
    if re.search(r"(?<![a-zA-Z])(?:[A-Z]+|[a-z])(?![a-zA-Z])", sentence):
        text = tidy(sentence)
        names_options = kind is Kind.CHOICE or re.search("option|choice|correct", sentence, re.IGNORECASE)
        selected = find_selected_letter(text, is_expected=kind is Kind.CHOICE)
        if letter := selected or (find_mentioned_letter(text) if names_options else None):
            return letter
    return find_abstention(sentence) if kind is Kind.CHOICE else result_of(sentence)


def _find_verdict(sentence: str, *, is_expected: bool) -> str | None:
    if closing := _CLOSING_VERDICT.search(sentence):
        is_affirmative = (closing["word"] or closing["bare"]).lower() in ("true", "correct", "yes")
        return "yes" if is_affirmative != bool(closing["negation"]) else "no"
    verdicts = _ANY_VERDICT.findall(sentence) if is_expected else []
    return VERDICTS.get(verdicts[-1].lower()) if verdicts else None


def bold_answer(text: str, kind: Kind) -> str | None:
    """Bold marks the answer only in the conclusion: elsewhere it marks headings and interim results."""
    if "**" not in text:
        return None
    for position, sentence in enumerate(_last_sentences(text)):
        spans = [span for span in _BOLD.findall(sentence) if not span.rstrip().endswith(":")]
        if len(values := list(filter(None, map(whole_value, spans)))) == 1:
            stated = stated_in(sentence, kind)  # with the unit that may follow the bold number
            return stated if stated and for_display(stated) == values[0] else values[0]
        if stated := stated_in(sentence, kind):
            value = for_display(stated)
            return stated if any(value in tidy(span).replace(",", "") or value in span for span in spans) else None
        if spans and not position and kind is Kind.OTHER and not leading_word(text.lstrip(), kind):
            return short_phrase(spans[-1])
    return None


def conclusion(text: str, kind: Kind) -> str | None:
    text = text.strip()
    if "\nB:" not in text:
        text = text.removeprefix("A: ")  # the label of an answer, not option A
    if not (sentences := _last_sentences(text)):
        return None
    if "\n" not in text and len(sentences) == 1 and (value := whole_value(text)):
        return value
    if kind in (Kind.CHOICE, Kind.OTHER):  # the last selection overrules an opening such as "(A) is too small"
        closing = tidy(sentences[0][-_LONGEST_SENTENCE:])
        if selected := find_selected_letter(closing, is_expected=kind is Kind.CHOICE):
            return selected
    # A lettered last line after others like it ends a list of options, and chooses nothing.
    lists_options = len(re.findall(r"^\W{0,3}[A-J][).:]", text, re.MULTILINE)) > 1
    for sentence in () if lists_options else (sentences[0], text.partition("\n")[0]):
        if word := leading_word(sentence, kind):
            return word
    if lists_options:
        sentences = [sentence for sentence in sentences if not re.match(r"\W{0,3}[A-J][).:]", sentence)]
    stated = (stated_in(sentence, kind) for sentence in sentences)
    return (
        next(stated, None)
        or _named_result(sentences[:1], kind)
        or next(filter(None, stated), None)
        or _last_resort(text, kind)
    )


def _named_result(closing: list[str], kind: Kind) -> str | None:
    """The number of "So she has three left". "One" is too often a pronoun to overrule earlier digits."""
    if kind in (Kind.CHOICE, Kind.VERDICT) or not closing or not _CONCLUDING.match(closing[0]):
        return None
    named = named_number_in(closing[0][-_LONGEST_SENTENCE:])
    return None if named == "1" else named


def _last_resort(text: str, kind: Kind) -> str | None:
    if kind is Kind.NUMBER:
        return named_number_in(text[-_LONGEST_SENTENCE:])
    return short_phrase(text) if "\n" not in text else None


def _last_sentences(text: str) -> list[str]:
    """The closing sentences that could hold a result, last first."""
    sentences = sentences_of(_LIST_NUMBER.sub("", text[-2 * MAX_ANSWER_LENGTH :]))[-_MOST_SENTENCES:]
    return [s for s in reversed(sentences) if not _AFTERTHOUGHT.match(s) and not s.endswith("?")]
