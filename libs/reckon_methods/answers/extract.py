"""Finds a reply's final answer."""

import re

from reckon_methods.answers.boxes import BOX, Boxed, find_boxed
from reckon_methods.answers.choices import find_abstention, find_mentioned_letter, find_selected_letter
from reckon_methods.answers.markers import announced_answer, find_revised_answer, hashed_answer
from reckon_methods.answers.notation import plain_characters, tidy
from reckon_methods.answers.numerals import read_number, without_float_noise
from reckon_methods.answers.plain import Kind, compare_plainly, for_display, kind_of
from reckon_methods.answers.prose import bold_answer, conclusion
from reckon_methods.answers.sentences import MATRIX, is_formula
from reckon_methods.answers.thinking import split_thinking
from reckon_methods.fences import find_blocks

# A block ends at a fence that starts or ends a line, so backticks inside a string do not end it.
_PYTHON_BLOCK = re.compile(
    r"(?<![`~])(`{3,}+|~{3,}+) ?(?:python3?|py)\b.*?(?:^[ \t]*+\1|(?<![`~])\1[ \t\r]*+$|\Z)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
# The "5 - 2" of "5 - 2 = 3".
_ARITHMETIC = re.compile(r"(?:[^a-zA-Z<>!,\\]|,\d{3}|\\(?:frac|times|cdot|div))++")
_NOT_PROSE = re.compile(r"```\w*|<\|\w{1,30}\|>|</s>|</?(?:b|i|p|em|strong|br|img\w{0,9})>")
_CJK = "\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af"
_CJK_BOUNDARY = re.compile(rf"(?<=[{_CJK}])(?=[-$(a-zA-Z0-9])|(?<=[{_CJK}]:)(?=\S)|(?<=[)%a-zA-Z0-9])(?=[{_CJK}])")
_PRINTED_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def extract_answer(text: str, *, marked_only: bool = False) -> str | None:
    """The final answer of a reply, ready for display.

    With `marked_only`, it has to be boxed, announced or bold; otherwise the conclusion is read as well.
    """
    answer = find_answer(text, Kind.OTHER, marked_only=marked_only)
    return for_display(answer) if answer else None


def states_an_answer(step: str) -> bool:
    """Bold marks an answer at the end of a reply, but in the middle of one it marks headings and partial results."""
    return extract_answer(step.replace("**", ""), marked_only=True) is not None


def find_answer(text: str, kind: Kind, *, marked_only: bool = False) -> str | None:
    """The final answer with its unit. `kind` settles what to look for where a sentence offers several."""
    content = split_thinking(text).content
    if "```output" in content and (ending := _get_ending(content)) and _search(ending, kind, marked_only=False):
        content = ending
    answer = _search(content, kind, marked_only)
    working, _, result = (answer or "").rpartition("=")
    return result.strip() if result and _ARITHMETIC.fullmatch(working) else answer


def _get_ending(text: str) -> str | None:
    """Get what follows a program's last output, or else the number that it printed. Earlier text predates it."""
    outputs = [block for block in find_blocks(text) if block.language == "output" and block.closed]
    if not outputs:
        return None
    printed, ending = outputs[-1].code.strip(), text[outputs[-1].end :].strip()
    return ending or (without_float_noise(printed) if _PRINTED_NUMBER.fullmatch(printed) else None)


def _search(text: str, kind: Kind, marked_only: bool) -> str | None:
    if "```" in text or "~~~" in text:
        text = _PYTHON_BLOCK.sub("\n", text)
    if boxed := find_boxed(text):
        return _choose_box_or_revision(text, boxed, kind)
    # Any box that is left is empty or broke off, and the digits of half an expression are no answer.
    text = re.sub(BOX.pattern + r"(?:\{[^\n}]*+\}(?![{}])|[^\n]*)", "", text)
    text = _NOT_PROSE.sub("", normalize_prose(text))
    marked = hashed_answer(text) or announced_answer(text, kind) or bold_answer(text, kind)
    return marked if marked or marked_only else conclusion(text, kind)


def normalize_prose(text: str) -> str:
    """Use ASCII signs and digits, put spaces between CJK text and values, and put each matrix on one line."""
    if not text.isascii():
        text = _CJK_BOUNDARY.sub(" ", plain_characters(text))
    return MATRIX.sub(lambda matrix: " ".join(matrix[0].split()), text) if "[" in text or "\\begin" in text else text


def _choose_box_or_revision(text: str, boxed: Boxed, kind: Kind) -> str:
    """A later announcement replaces the box. Where a letter or a verdict is expected, a boxed value is only working."""
    answer, after = boxed.answer, normalize_prose(text[boxed.end :])
    revised = find_revised_answer(after, kind)
    if revised and not _is_same_claim(revised, answer) and _may_replace(revised, answer, kind):
        return revised
    if kind not in (Kind.CHOICE, Kind.VERDICT) or kind_of(answer) is kind or not is_formula(answer):
        return answer
    before = normalize_prose(text[: boxed.start])
    sentence = tidy(
        before[-200:].rpartition("\n")[2].rpartition(". ")[2] + answer[:200] + after[:200].partition("\n")[0]
    )
    candidates = (
        *boxed.parts,
        conclusion(after, kind),
        announced_answer(before, kind),
        find_selected_letter(sentence) or find_mentioned_letter(sentence),
    )
    return next((candidate for candidate in candidates if candidate and kind_of(candidate) is kind), answer)


def _is_same_claim(revised: str, boxed: str) -> bool:
    """Decide whether an announcement only repeats or rounds the box, which is then the more exact of the two."""
    if compare_plainly(revised, boxed):
        return True
    number, boxed_number = read_number(revised), read_number(boxed)
    if number and boxed_number:
        return "." in number.text and abs(number.value - boxed_number.value) < 10 ** -len(number.text.partition(".")[2])
    return bool(number and len(number.text.partition(".")[2]) >= 2 and is_formula(boxed))


def _may_replace(revised: str, boxed: str, kind: Kind) -> bool:
    revised_kind, boxed_kind = kind_of(revised), kind_of(boxed)
    if boxed_kind in (Kind.CHOICE, Kind.VERDICT) and kind is not Kind.NUMBER:  # not by the option's own value
        return revised_kind is boxed_kind or find_abstention(revised) is not None
    return kind is not Kind.NUMBER or revised_kind not in (Kind.CHOICE, Kind.VERDICT)
