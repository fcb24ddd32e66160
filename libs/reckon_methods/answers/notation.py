"""Removes typesetting that carries no meaning."""

import re

from reckon_methods.answers.units import read_unit

# Longer answers are compared as they stand. The bound also keeps arithmetic on huge integers cheap.
MAX_ANSWER_LENGTH = 20_000

_CHARACTERS = str.maketrans(
    dict.fromkeys("\u2212\u2013\u2010\u2011", "-")
    | dict.fromkeys("\u200b\ufeff", "")
    | {"\u2044": "/", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\uffe5": "¥"}
    | {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width forms
    | {"\u3002": ". ", "\u3001": ", ", "\uff0c": ", ", "\u0964": ". ", "\u066b": ".", "\u066c": ","}
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966, 0x9E6, 0xE50) for digit in range(10)}
    | {"½": " 1/2", "⅓": " 1/3", "⅔": " 2/3", "¼": " 1/4", "¾": " 3/4", "⅕": " 1/5", "⅛": " 1/8"}
)
_ALREADY_TIDY = re.compile(r"[a-zA-Z]+|[-0-9,./]*[0-9]")
JSON_START = re.compile(r'[\[\s]{0,8}\{\s{0,40}"')
_HAS_MARKUP = re.compile(r"[^ -z]|[\\$*^]|\d[snrt]")
_SUPERSCRIPT = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+")
_SUPERSCRIPT_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_STYLE = r"\\(?:text(?:bf|it|rm|sf|tt|normal)?|math(?:bf|it|rm|sf)|mbox|boldsymbol|emph|underline|boxed|fbox)"
_STYLED = re.compile(_STYLE + r" ?\{([^{}]*(?:\{[^{}]*\}[^{}]*)*)\}")
_CURRENCY_SIGN = re.compile(r"\\\$|[€£¥₹]")
_CURRENCIES = {"\\$": "dollars", "€": "euros", "£": "GBP", "¥": "¥", "₹": "rupees"}
_AMOUNT = re.compile(r"((?:-? ?[\d.,' ]{0,60}\d)(?: (?:thousand|[mb]illion|trillion))?)((?:[ /][a-zA-Z /]{1,60})?)")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\d)(?:\\,|[\u2009\u202f\u00a0])(?=\d{3}(?!\d))", ""),
        (r"(?<=\d)\{\.\}", "."),
        (r"(?<=\d) \([$€£]\)$", ""),
        (r"(?<=\d) ?\{, ?\}(?=\d)|\{,\}|,\\! ?", ","),
        (r"\\\\(?=[a-z]{3})(?!.{0,400}\\end)", r"\\"),  # doubled by JSON escaping; not a matrix row
        (r"\\(?:left|right)(?![a-z])\.?|\\[bB]igg?[lr]?(?![a-z])|\\(?:display|text)style|\\!", ""),
        (r"(?:\bUS)?\\?\$|(?<!\\)\\[()\[\]]|[€£¥₹]", ""),
        (r"(?<!\\)\\[,;: ]|\\q?quad|~|\\(?:rm|bf)(?![a-z])", " "),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\[dt]binom", r"\\binom"),
        (r"\\%", "%"),
        (r"(?<=\d)(?:st|nd|rd|th|\^\{(?:st|nd|rd|th)\}|\^\{?\\\w+\{(?:st|nd|rd|th)\}\}?)$", ""),
        (r"\^ ?\\circ|\^ ?\{ ?\\circ ?\}|\\degree", "°"),
        (r"(?<![\w)}*])\*\*|\*\*(?![\w(-]| [\d(])", ""),  # bold, as opposed to Python's power
    ]
]


def tidy(answer: str) -> str:
    """The answer on one line, without math delimiters, fonts or closing punctuation.

    The currency sign of a single amount becomes its unit, and any other is removed.
    """
    if len(answer) > MAX_ANSWER_LENGTH or is_json(answer):
        return answer.strip()
    if _ALREADY_TIDY.fullmatch(answer):
        return answer
    text = plain_characters(answer)
    sign = _CURRENCY_SIGN.search(text)
    currency = _CURRENCIES[sign[0]] if sign else "dollars" if text.count("$") == 1 else None
    if _HAS_MARKUP.search(text):
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        for _ in range(2):
            text = _STYLED.sub(_unstyle, text)
    text = " ".join(text.split()).rstrip(".,;: ")
    for mark in "\"'*_`":
        if len(text) > 2 and text[0] == text[-1] == mark:
            text = text.strip(mark + " ").rstrip(".")
    if currency and (amount := _AMOUNT.fullmatch(text)) and (not amount[2] or _is_noun_or_rate(amount[2])):
        return f"{amount[1]} {currency}{amount[2]}"
    return text


def is_json(text: str) -> bool:
    """Decide whether `text` is delimited like a JSON object or an array of them, whose strings are not typeset."""
    return '"' in text and bool(JSON_START.match(text)) and text.rstrip().endswith(("}", "]"))


def plain_characters(text: str) -> str:
    """ASCII for the signs, digits and superscripts that Unicode spells in several ways."""
    if text.isascii():
        return text
    text = text.translate(_CHARACTERS)
    return _SUPERSCRIPT.sub(lambda power: f"^{{{power[0].translate(_SUPERSCRIPT_DIGITS)}}}", text)


def _is_noun_or_rate(suffix: str) -> bool:
    return suffix.startswith(("/", " per ")) or read_unit(suffix) == ()


def _unstyle(styled: re.Match[str]) -> str:
    inner = styled[1].strip()
    before = styled.string[max(0, styled.start() - 8) : styled.start()].rstrip()
    follows_number = before[-1:].isdigit() or before.endswith("}")
    is_upright = styled[0].startswith((r"\text{", r"\text ", r"\textrm", r"\mathrm", r"\mbox"))
    if follows_number and is_upright and len(inner) == 1 and inner.isalpha() and inner not in "eid":
        return rf" \text{{{inner}}}"  # only the upright font tells metres from the variable m
    return f" {styled[1]} " if inner[:1].isalpha() and len(inner) > 1 else styled[1]
