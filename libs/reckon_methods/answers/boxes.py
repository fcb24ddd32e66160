r"""Finds the answer that a reply puts in \boxed{...}."""

import re
from collections import deque
from typing import NamedTuple

from reckon_methods.answers.notation import tidy
from reckon_methods.answers.numerals import is_rounding_of, read_number
from reckon_methods.answers.plain import compare_plainly

BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?![a-zA-Z]) {0,3}")
_TOKEN = re.compile(BOX.pattern + r"\{|\\[\\{}]|[{}]")
_BETWEEN_PARTS = re.compile(r"(?:,|,? ?(?:and|or)) ?(?:[a-zA-Z](?:_\{?\w\}?)? ?=)?|")
_PLACEHOLDER = re.compile(r"[\W_]*|<?(?:your |final |the )*answer(?: here)?>?|\\[lc]?dots", re.IGNORECASE)
_APPROXIMATION = re.compile(r"[\s$,(]{0,6}(?:≈|\\approx|(?:or|which is) (?:about|approximately))[\s$]{0,6}")
_MOST_BOXES = 32


class _Box(NamedTuple):
    start: int
    inside: int
    end: int


class Boxed(NamedTuple):
    parts: list[str]
    """The contents of the last box, and of the boxes listed together with it."""
    start: int
    end: int

    @property
    def answer(self) -> str:
        return ", ".join(self.parts)


def find_boxed(text: str) -> Boxed | None:
    r"""Find the last box that holds something. Boxes listed together (\boxed{1} or \boxed{2}) are one answer."""
    if not (first := BOX.search(text)):
        return None
    listed: list[tuple[_Box, str]] = []
    for box in reversed(_closed_boxes(text, first.start())):
        if listed and _APPROXIMATION.fullmatch(text, box.end, listed[0][0].start):
            del listed[0]  # the exact value comes first
        elif listed and not _listed_together(text[box.end : listed[0][0].start]):
            break
        content = tidy(text[box.inside : box.end - 1])
        if content in ("∞", "∅", r"\{\}", "<", ">", "=") or not _PLACEHOLDER.fullmatch(content):
            listed.insert(0, (box, content))
    if not listed:
        unclosed = _unclosed_box(text)
        return Boxed([unclosed], len(text), len(text)) if unclosed else None
    parts: list[str] = []
    for _, content in listed:
        if not any(_is_restatement(content, part) for part in parts):
            parts = [*(part for part in parts if not _is_restatement(part, content)), content]
    return Boxed(parts, listed[0][0].start, listed[-1][0].end)


def _is_restatement(text: str, original: str) -> bool:
    if compare_plainly(text, original) or text == original.partition("=")[2].strip():
        return True
    number, exact = read_number(text), read_number(original)
    return bool(number and exact and "." not in exact.text and is_rounding_of(number, exact))


def _closed_boxes(text: str, start: int) -> deque[_Box]:
    """The last boxes with no other box inside them."""
    boxes: deque[_Box] = deque(maxlen=_MOST_BOXES)
    opening, depth = None, 0
    for token in _TOKEN.finditer(text, start):
        if len(token[0]) > 2:
            opening, depth = token, 1
        elif opening and len(token[0]) == 1:
            depth += 1 if token[0] == "{" else -1
            if not depth:
                boxes.append(_Box(opening.start(), opening.end(), token.end()))
                opening = None
    return boxes


def _listed_together(gap: str) -> bool:
    if len(gap) > 40 or not _BETWEEN_PARTS.fullmatch(joint := tidy(gap)):
        return False
    return bool(joint) or "," in gap


def _unclosed_box(text: str) -> str | None:
    r"""What follows "\boxed{" or "\boxed " on its line, unless it breaks off in mid-expression."""
    last = deque(BOX.finditer(text), maxlen=1)[0]
    rest = text[last.end() :].partition("\n")[0]
    if not rest.startswith("{"):
        value = re.match(r"[-\d][\d.,/]*|[A-J]\b", rest)
        return tidy(value[0]) if value else None
    content = tidy(re.split(r"(?<=[^\\])\$|\\[)\]]|\. ", rest[1:], maxsplit=1)[0])
    complete = content.count("{") == content.count("}") and not re.search(
        r"[-+*/^=(\\]$|\\frac(?:\{[^{}]*\})?$", content
    )
    return content if complete and not _PLACEHOLDER.fullmatch(content) else None
