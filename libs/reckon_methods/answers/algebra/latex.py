"""Rewrites Python, Unicode and loose LaTeX into the LaTeX that the parser reads as it was meant."""

import re

from reckon_methods.answers.units import Unit, read_unit

_SYMBOLS = str.maketrans(
    {
        "π": r"\pi ",
        "∞": r"\infty ",
        "\u00d7": r"\cdot ",
        "·": r"\cdot ",
        "⋅": r"\cdot ",
        "÷": "/",
        "±": r"\pm ",
    }
    | {"≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "\u222a": r"\cup ", "∈": r"\in ", "∅": r"\emptyset "}
    | {"√": r"\sqrt", "∠": r"\angle ", "≈": r"\approx ", "⌊": r"\lfloor ", "⌋": r"\rfloor "}
    | {"⌈": r"\lceil ", "⌉": r"\rceil "}
)
_NAME = r"(?<![a-zA-Z\\])"
_END = r"(?![a-zA-Z])"


def _compiled(*rules: tuple[str, str]) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern), replacement) for pattern, replacement in rules]


_SPELLINGS = _compiled(
    (r"\*\*", "^"),
    (rf"<=|\\leq(?:slant)?{_END}", r"\\le "),
    (rf">=|\\geq(?:slant)?{_END}", r"\\ge "),
    (rf"\\neq{_END}|(?<![\d)])!=|=/=|<>|\\not ?=", r"\\ne "),
    (rf"\\lt{_END}", "<"),
    (rf"\\gt{_END}", ">"),
    (r"==", "="),
    (r"\\varnothing", r"\\emptyset"),
    (r"\\lbrace", r"\\{"),
    (r"\\rbrace", r"\\}"),
    (rf"{_NAME}(?:oo|inf|[iI]nfinity){_END}", r"\\infty "),
    (r"(?:^|(?<=[,(\[])) ?\+ ?\\infty", r"\\infty"),
    (rf"{_NAME}(sqrt|pi|sin|cos|tan|log|ln|exp){_END}", r"\\\1"),
    (r"(?<=[)\]}]) ?U ?(?=[(\[\\])", r"\\cup "),
    (r"\\langle", "("),
    (r"\\rangle", ")"),
    (r"\\mathbb ?\{R\}|^all real numbers$", r"(-\\infty, \\infty)"),
)
_REPAIRS = _compiled(
    (r"\\frac ?(\w) ?(\w)", r"\\frac{\1}{\2}"),
    (r"\\frac ?(\w) ?\{", r"\\frac{\1}{"),
    (r"(\\frac ?\{[^{}]*\}) ?(\w)", r"\1{\2}"),
    (r"\\sqrt ?(\d+|[a-zA-Z]|\\pi)", r"\\sqrt{\1}"),
    (r"\^ ?(-?\d+(?:\.\d+)?|-[a-zA-Z])", r"^{\1}"),
    (r"\^ ?(?:T|\{T\})", "^{(T)}"),  # not a transpose
    (rf"\\gamma{_END}", r"\\variable{gamma}"),  # not the gamma function
    (r"_ ?(\w)", r"_{\1}"),
    (r"\{([^{}]+)\\choose([^{}]+)\}", r"\\binom{\1}{\2}"),
    (r"(?<![\d.])(\d++(?:\.\d++)?)e([-+]?\d)", r"\1E\2"),  # the parser reads a small e as Euler's number
    (r"(?<![\d.^_])(\d++) ?(\\frac\{\d+\}\{\d+\})", r"(\1+\2)"),  # a mixed number
    (r"(?<![\d.])(\d++(?:\.\d++)?) ?%", r"\\frac{\1}{100}"),
    (rf"{_NAME}([a-eA-Zi-z]|[a-zA-Z]{{2,3}}) ?\(", r"\1 \\cdot ("),  # n(n+1) is a product, f(n+1) a call
)
_CALL = re.compile(r"(?:\\sqrt|\^) ?\(")
_REPEATING = re.compile(r"(?<![\d.])(\d*+)\.(\d*+)\\(?:overline|bar) ?\{(\d+)\}")
_TRAILING_UNIT = re.compile(r"(?<=[\d})i]) (?:\\text\{\w\}|[a-zA-Z]{2}).{0,40}$")


def respell(answer: str) -> str:
    """One spelling for each symbol, so that an answer can be split at its separators."""
    text = answer.translate(_SYMBOLS)
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


def get_trailing_unit(expression: str) -> Unit:
    unit = _TRAILING_UNIT.search(expression)
    return (read_unit(unit[0]) or ()) if unit else ()


def repair(expression: str) -> str:
    text = expression
    if (unit := _TRAILING_UNIT.search(text)) and read_unit(unit[0]) is not None:
        text = text[: unit.start()]
    is_argument = re.search(r"\\(?:sin|cos|tan|cot|sec|csc)", text)
    text = re.sub(r"(?<![\d.])([\d.]++) ?°", r"(\1\\pi/180)", text) if is_argument else text.replace("°", "")
    text = _REPEATING.sub(lambda m: rf"(0{m[1]}.{m[2]}0+{m[3]}/{'9' * len(m[3])}{'0' * len(m[2])})", text)
    for call in reversed(list(_CALL.finditer(text))):
        if (end := closing_bracket(text, call.end() - 1)) is not None:
            text = f"{text[: call.end() - 1]}{{{text[call.end() : end]}}}{text[end + 1 :]}"
    for pattern, replacement in _REPAIRS:
        text = pattern.sub(replacement, text)
    if r"\int" in text:
        return text
    # The parser takes any d before a letter for a differential.
    return re.sub(r"\\[a-zA-Z]+|d", lambda token: r"\variable{d}" if token[0] == "d" else token[0], text)


def closing_bracket(text: str, opening: int) -> int | None:
    """Any bracket closes any other, as in the interval [0, 1)."""
    depth = 0
    for position in range(opening, len(text)):
        depth += (text[position] in "([{") - (text[position] in ")]}")
        if not depth:
            return position
    return None
