"""Cuts text into units, and compares texts by their words."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from reckon_methods.errors import InputError
from reckon_methods.graphs.operations import UnreadableError, Value

_ABBREVIATIONS = frozenset(
    "mr mrs ms dr prof st no art sec inc ltd co corp vs jan feb mar apr jun jul aug sep sept oct nov dec".split()  # noqa: SIM905
)
# A blank line, a full stop that needs no space after it, or a bullet. A line that opens with a number may be a
# wrapped date.
_FULL_STOPS = "\u3002\uff01\uff1f\u0964\u061f\u06d4\u104b\u17d4\u0f0d"
_BLOCK = re.compile(rf"\n[^\S\n]*\n|(?<=[{_FULL_STOPS}])|\n(?=[^\S\n]{{0,20}}[-*\u2022] )")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # in Chinese and Japanese, each character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_SOUTHEAST_ASIAN = "\u0e00-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Burmese and Khmer
_IDEOGRAPHIC = f"{_UNSPACED}\uf900-\ufaff\U00020000-\U0003ffff"
_WIDE_PUNCTUATION = "\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f"
_UNSPACED_CHARACTER = re.compile(f"[{_IDEOGRAPHIC}{_SOUTHEAST_ASIAN}{_WIDE_PUNCTUATION}]")
# Without a dictionary, a word of a script that has no spaces is taken to be a run of average length.
_UNSPACED_WORD = re.compile(
    rf"(?:[{_IDEOGRAPHIC}]{{1,2}}|[{_SOUTHEAST_ASIAN}]{{1,5}}|[^{_IDEOGRAPHIC}{_SOUTHEAST_ASIAN}{_WIDE_PUNCTUATION}]+|.)"
    rf"[{_WIDE_PUNCTUATION}]*"
)
_LONG_CLAUSE = re.compile(f"[{_SOUTHEAST_ASIAN}]{{20}}")  # Thai ends a sentence with a space alone
# Latin, Greek and Cyrillic are compared by words. Other scripts attach particles or have no spaces, so by letters.
_QUOTED_TOKEN = re.compile(r"\d+|[a-z\u00df-\u00f6\u00f8-\u052f\u1e00-\u1fff]+|[^\W_]")
# German writes an ordinal with a full stop and capitalises the noun after it, as in "15. März".
_AFTER_ORDINAL = re.compile(
    r"(?:J[aä]n(?:uar|ner)|Februar|März|April|Mai|Ju[nl]i|August|(?:Sept|Nov|Dez)ember|Oktober|Quartal|Woche|Monat"
    r"|(?:Werkt|Kalendert|Arbeitst|T)ag|(?:Halbj|J)ahr)(?:e?s)?\b"
)
_CLOSERS = "\"')]\u201d\u2019"


def read_text(given: Value) -> str:
    if not isinstance(given, str):
        raise InputError("the input must be one text")
    if "\0" in given:
        raise InputError("the input is not UTF-8 text; save it as that")
    return "\n".join(unicodedata.normalize("NFC", given).removeprefix("\ufeff").splitlines()).strip()


def text_in_reply(reply: str) -> str:
    if not reply:
        raise UnreadableError("it is empty")
    return reply


def paragraphs(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"\n[^\S\n]*\n", text) if each.strip()]


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def sentences(text: str) -> list[str]:
    found = []
    for block in _BLOCK.split(text):
        tokens, start = block.split(), 0
        for end, token in enumerate(tokens, 1):
            numbers_an_item = end == start + 1 and len(token) <= 4
            if end == len(tokens) or (ends_sentence(token, tokens[end]) and not numbers_an_item):
                found.append(" ".join(tokens[start:end]))
                start = end
    return found


def ends_sentence(token: str, following: str) -> bool:
    token = token.rstrip(_CLOSERS)
    if _LONG_CLAUSE.fullmatch(token[-20:]):
        return bool(_UNSPACED_CHARACTER.match(following))
    stem = token[:-1].lower()
    shortened = stem in _ABBREVIATIONS or "." in stem or (len(stem) == 1 and stem.isalpha())
    is_ordinal = len(stem) <= 2 and stem.isdigit() and _AFTER_ORDINAL.match(following)
    is_full_stop = token.endswith(".") and not (shortened or is_ordinal or following.islower())
    return is_full_stop or token.endswith(("!", "?", *_FULL_STOPS))


def has_unspaced_script(text: str) -> bool:
    """Return whether `text` has characters of a script that puts no spaces between words."""
    return not text.isascii() and bool(_UNSPACED_CHARACTER.search(text))


def split_words(text: str) -> list[str]:
    """Split at spaces, and within text that has none. `join_words` restores the text, with single spaces."""
    if not has_unspaced_script(text):
        return text.split()
    units: list[str] = []
    for token in text.split():
        if units and _is_joined_directly(units[-1], token):
            units[-1] += " "
        units += _UNSPACED_WORD.findall(token)
    return units


def join_words(units: Sequence[str]) -> str:
    """Join what `split_words` gave, or a part of it."""
    if not has_unspaced_script(spaced := " ".join(units)):
        return spaced
    gaps = ("" if _is_joined_directly(before, after) else " " for before, after in pairwise(units))
    return "".join(unit + gap for unit, gap in zip(units, [*gaps, ""], strict=True)).rstrip()


def _is_joined_directly(before: str, after: str) -> bool:
    return before.endswith(" ") or has_unspaced_script(before[-1:] + after[:1])


def chunk_words(units: Sequence[str], max_words: int) -> Iterator[Sequence[str]]:
    """Cut words into parts of at most `max_words`, where a name is least likely to be cut."""

    def score_cut(index: int) -> int:
        return _score_cut(units[index - 1], units[index])

    start = 0
    while start < len(units):
        end = min(start + max_words, len(units))
        if end < len(units):
            cut = max(range(end, start + max_words // 2, -1), key=score_cut)
            # A short part is better than a cut inside a word.
            end = cut if score_cut(cut) >= 0 else max(range(end, start, -1), key=score_cut)
        yield units[start:end]
        start = end


def _score_cut(before: str, after: str) -> int:
    """Score the boundary between two words as a cut. Two capitalised words may be one name."""
    if ends_sentence(before, after):
        return 3
    if before[-1] in ",;:\u3001\uff0c\uff1a\uff1b":
        return 2
    if _is_joined_directly(before, after):
        return 1 if before.endswith(" ") else -2 if unicodedata.category(after[0]).startswith("M") else -1
    return before.islower() or after.islower()


# How each unit is found, and what joins units again.
UNITS: dict[str, tuple[Callable[[str], list[str]], str]] = {
    "word": (split_words, " "),
    "sentence": (sentences, " "),
    "line": (lines, "\n"),
    "paragraph": (paragraphs, "\n\n"),
}


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def mentions(text: str, phrase: str) -> bool:
    """Whether the phrase's words stand in the text, whatever their case and punctuation."""
    return _normalise_quotation(phrase) in _normalise_quotation(text)


def _normalise_quotation(text: str) -> str:
    return f" {' '.join(_QUOTED_TOKEN.findall(unicodedata.normalize('NFKC', text).casefold()))} "


def overlap(one: set[str], other: set[str]) -> float:
    """From 0 to 1: the F1 score of two sets of words."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)
