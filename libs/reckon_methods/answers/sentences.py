"""Reads the result out of one sentence."""

import re
from functools import lru_cache

from reckon_methods.answers.notation import tidy
from reckon_methods.answers.numerals import DECIMAL, NUMBER_WORDS, SCALE, read_local_number
from reckon_methods.answers.units import read_unit

_MATH = r"\\\(.{1,400}?\\\)|\\\[.{1,400}?\\\]|\$\$[^$]{1,400}\$\$|(?<!\\)\$[^$]{1,400}(?<![\s\\(])\$(?!\d)"
MATH_SPAN = re.compile(_MATH)
_QUANTITY = re.compile(
    rf"""(?<![\w.^/:{{])(?:(?<![)%}}])-)?(?:\\?[$€£¥₹]\ ?-?)?
    (?: \d{{1,2}}:\d\d(?!\d)
      | (?:\d++\ ?)?\\[dt]?frac\{{-?{DECIMAL}\}}\{{{DECIMAL}\}}
      | (?:\d++\ )?\d++/\d++(?!\.\d)
      | (?:[1-9]\d{{0,2}}(?:(?:[\ '_\u00a0\u2009\u202f]|\\,)\d{{3}})++(?![\d-])(?:[.,]\d++)?|\d++(?:[.,]\d++)*+|\.\d++)
        (?:[eE][-+]?\d++|\ ?(?:\\times|[x*\u00d7])\ ?10\^\{{?-?\d++\}}?|\^\{{-?\d++\}}|\^-?\d++)? )
    (?:\ {SCALE})?(?:\ ?\\?%|\ percent\b|\s?[€£¥₹])?""",
    re.VERBOSE,
)
_UNIT_WORD = r"(?:\\(?:text|mathrm)\{[^{}]{1,30}\}|[^\W\d]{1,20}+(?:\.m\b)?|[°¢℃℉])(?:\^\{?[23]\}?)?"
_TRAILING_WORDS = re.compile(
    rf"(?:\$|\\\))?((?:\\?[ ,~](?<![^\\],))?(?:(?:square|sq\.?|cubic|degrees?(?= [CcFf])) |° ?(?=[CF]\b))?"
    rf"{_UNIT_WORD}(?:(?:/| per ){_UNIT_WORD})?)"
)
_PARENTHESISED_RESULT = re.compile(r"\b(?:to|is|are|be|of|equals|gets?|gives|ha[sd]|have|makes) \([^()]{1,40}\)")
_EXCLAMATION = re.compile(r"\A(?:([\d,.*$]++)|\(([\d,.*$]++)\))!\Z")
_OPERAND = r"-?[\w.\\{}^()|/]{1,40}+"
_RELATION_SIGN = r"(?:(?<![-=])[<>]=?|(?<![\d)])!=|=/=|[≠≤≥]|\\(?:[lg]eq?(?:slant)?|neq?|[lg]t|not ?=)(?![a-z]))"
MATRIX = re.compile(
    r"\\begin\{(\w{0,5}matrix|array)\}(?:(?!\\begin).){1,2000}?\\end\{\1\}|\[\s{0,9}\[[-\d\s,./\[\]]{1,2000}\]", re.S
)
# A number inside one of these is only a part of the result.
_STRUCTURE = re.compile(
    rf"{MATRIX.pattern}"
    rf"|(?<![\w\\])(?:\[|\\?\{{(?=[-\d. ]++,)|\((?=[-\d./]++, ))-?\d[\d./]*+(?:[,; ]++-?\d[\d./]*+)++\\?[\])}}]"
)
_RELATION = re.compile(
    rf"(?<![\w.]){_OPERAND}(?: ?{_RELATION_SIGN} ?{_OPERAND})++"
    rf"|(?:\b(?:not equal to|not|isn't|(?<=is )(?:greater|less|larger|smaller) than)|{_RELATION_SIGN})"
    r" ?-?\d[\d.]*+(?!\.? ?\w)"
)
_FACTORIAL_PRODUCT = re.compile(r"(?<![\w.])[\d()!]{1,20}+(?: ?(?:[-+*/x\u00d7·]|\\(?:times|cdot)) ?[\d()!]{1,20}+)++")
_POLYNOMIAL = re.compile(
    r"(?<![\w.])\d{1,20}+(?![gmshklx] ?\d|[gmshkl])[a-z](?:\^\d)?(?: ?[-+] ?\d{0,20}+[a-z]?(?<=\w)\b)++"
)
_NAMED_NUMBER = re.compile(rf"\b(?:{'|'.join(sorted(NUMBER_WORDS, key=len, reverse=True))})\b(?! of\b)", re.I)
_ASIDE = re.compile(
    r"<<[^<>]{0,200}>>"  # a calculator call, as GSM8K writes them
    r"|(?<=[a-z] )\((?=[^()]{0,200}\)(?! ?[-+*/=x]))[^()]*\)"
    r"|^\W{0,4}(?:step \d+|\d{1,2}[.)](?= ))",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"\b(?:if|when|after|since|because|given|assuming|as|to (?!be\b|have\b|pay\b|\W*\d)|which|while)\b"
    r"(?:[^,]|,(?=\d))*",
    re.IGNORECASE,
)
_HEDGE = r"(?:(?:about|approximately|roughly|exactly|around|only|now|still|just|equal to) )?\W{0,6}$"
_AFTER_EQUALS = re.compile(r"(?:(?<![<>/])(?<![^\d)]!)=|≈|\\approx) ?" + _HEDGE)
_AFTER_COPULA = re.compile(
    r"(?:\b(?:is|are|was|were|be|equals|total of|ist|sind|beträgt|est|sont|es|é|è|равно)|[:是为]|等于|共有?) " + _HEDGE,
    re.IGNORECASE,
)
_AFTER_PREPOSITION = re.compile(
    r"\b(?:for|in|per|over|of|every|each|with|by|at|on|from|than|within|during|first|last|next|all|the|"
    r"among|between|across|into|those|these|his|her|their|a|an|day|week|year|für|nach|pour|en|après|por|para) "
    r"\W{0,3}$",
    re.IGNORECASE,
)
_MODIFIER = re.compile(r"(?:st|nd|rd|th)\b|-[a-z]{2}")


def is_formula(text: str) -> bool:
    """Whether a tidied text is mathematics with no prose in it."""
    symbols = re.sub(r"\\(?:begin|end)\{\w+\}|\\[a-zA-Z]+|\b(?:sqrt|sin|cos|tan|log|exp|and|or)\b", "+", text)
    has_prose = re.search(
        r"[a-zA-Z]{4}|(?=[\u0400-\u1cff\u3040-\ud7af])\w"
        r"|(?<![\w^*+/-])[a-zA-Z][a-z]{1,2} (?![-+*/=^])[\w\\]| [a-z]{3}\b",
        symbols,
    )
    return not has_prose and bool(re.search(r"[\d+=^/<>≠≤≥π∞]", symbols))


def result_of(sentence: str) -> str | None:
    """The quantity that a sentence is about: the 3 of "So it takes 3 bolts for 2 robes"."""
    sentence = re.sub(r" ?\{, ?\}|,\\!", ",", sentence).replace("**", "")
    without_asides = _ASIDE.sub("", sentence)
    is_parenthesised_result = _PARENTHESISED_RESULT.search(sentence) and not re.search(r"\d", without_asides)
    sentence = sentence if is_parenthesised_result else without_asides
    if re.search(r"\d", consequence := sentence.rpartition(", so ")[2]):
        sentence = consequence
    if formula := _closing_formula(sentence):
        return formula
    quantities = list(_QUANTITY.finditer(sentence))
    if not quantities:
        return None
    conditions = _CONDITION.sub(lambda clause: "\0" * len(clause[0]), sentence)

    def weight(quantity: re.Match[str]) -> tuple[bool, bool, bool, bool, int]:
        start = quantity.start()
        before = sentence[max(0, start - 32) : start]
        computed = bool(_AFTER_EQUALS.search(before))
        stated = computed or bool(_AFTER_COPULA.search(before))
        context = _AFTER_PREPOSITION.search(before) or _MODIFIER.match(sentence, quantity.end())
        in_main_clause = conditions[start] != "\0"
        return (
            computed,
            stated and (in_main_clause or _ends(sentence, quantity)),
            in_main_clause,
            not context,
            start if stated else -start,
        )

    best = max(quantities, key=weight) if len(quantities) > 1 else quantities[0]
    # The dollar sign that opens "$5$" is no currency.
    opens_math = best[0].startswith("$") and MATH_SPAN.match(sentence, best.start())
    return tidy(_find_enclosing_expression(best) or (best[0][1:] if opens_math else best[0]) + _find_unit_after(best))


def remove_exclamation_mark(value: str) -> str:
    """Read the "!" after a lone number in prose as punctuation, not as a factorial."""
    return _EXCLAMATION.sub(r"\1\2", value)


def _find_enclosing_expression(quantity: re.Match[str]) -> str | None:
    """Find the matrix, tuple, inequality, polynomial or product of factorials that `quantity` is a part of."""
    sentence, last_digit = quantity.string, quantity.end() - 1
    is_computed = _AFTER_EQUALS.search(sentence[max(0, quantity.start() - 32) : quantity.start()])  # "x = 6 > 0"
    for pattern, cue in (
        (_STRUCTURE, r"[\[({]"),
        (_RELATION, r"[<>≠≤≥\\]|[!/]=|not|n't| than"),
        (_FACTORIAL_PRODUCT, "!"),
        (_POLYNOMIAL, r"\d[a-z]\b"),
    ):
        if re.search(cue, sentence) and not (pattern is _RELATION and is_computed):
            for span in pattern.finditer(sentence):
                if span.start() <= last_digit < span.end() and re.search(cue, span[0]):
                    return span[0]
    return None


def _find_unit_after(quantity: re.Match[str]) -> str:
    if not (words := _TRAILING_WORDS.match(quantity.string, quantity.end())) or not quantity[0][-1].isalnum():
        return ""
    is_preposition = words[1] == " in" and quantity.string.startswith(" ", words.end())
    return "" if is_preposition else _read_measure(words[1])


@lru_cache(maxsize=1024)
def _read_measure(words: str) -> str:
    suffix = re.sub(r"^ ?([mgshLNJWVK])(?=$|\^)", r" \\text{\1}", words)  # in prose, "5 m" is five metres
    return suffix if read_unit(tidy(f"1{suffix}")[1:]) else ""


def named_number_in(sentence: str) -> str | None:
    named = _NAMED_NUMBER.findall(sentence)
    return str(NUMBER_WORDS[named[-1].lower()]) if named else None


def _ends(sentence: str, quantity: re.Match[str]) -> bool:
    return not _QUANTITY.search(sentence, quantity.end())


def _closing_formula(sentence: str) -> str | None:
    r"""The expression of "So the area is $2\sqrt{3}$", which a search for numbers would cut up."""
    spans = list(MATH_SPAN.finditer(sentence))
    if spans and not re.search(r"\d", sentence[spans[-1].end() :]):
        formula = tidy(spans[-1][0])
    else:
        formula = tidy(remove_exclamation_mark(re.split(r"\b(?:is|are|equals) |(?<![<>!/])= ", sentence)[-1]))
    if re.search(_RELATION_SIGN, formula) and is_formula(formula) and not re.search(r"(?<![<>!/])=", sentence):
        return formula
    value = formula.rpartition("=")[2].strip()
    if (
        not is_formula(formula)
        or read_local_number(value)
        or not re.search(r"[\\^(\[√π]|\d(?![gmshkl])[a-z]\b|[a-z] ?[-+/]", value)
    ):
        return None
    return formula if formula.count("=") == 1 and re.match(r"[a-zA-Z](?:\(\w\))? ?=", formula) else value
