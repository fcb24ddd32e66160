"""Reads plain numbers exactly and compares them."""

import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from reckon_methods.answers.notation import MAX_ANSWER_LENGTH
from reckon_methods.answers.units import Unit, have_conflict, read_unit

DECIMAL = r"(?:(?:[1-9]\d{0,2}(?:,\d{3})++(?!\d)|\d++)(?:\.\d++)?|\.\d++)"
SCALES = {
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
    **dict.fromkeys(("millionen", "millions", "millones", "milhões", "milioni"), 10**6),
    **dict.fromkeys(("milliarden", "milliards", "milliard"), 10**9),
    **dict.fromkeys("万萬만", 10**4),
    **dict.fromkeys("亿億억", 10**8),
}
SCALE = rf"(?i:(?:{'|'.join(sorted(SCALES, key=len, reverse=True))})(?![a-z]))"
# 1 200,5 and 1'200; 1.200.000 and 1.200,5; 12,00,000; 3,5.
_LOCAL_NUMERAL = re.compile(
    r"""(?P<sign>-?)
    (?: (?P<spaced>[1-9]\d{0,2}(?:[ '_]\d{3})++)(?:[.,](?P<decimals>\d++))?
      | (?P<pointed>[1-9]\d{0,2}(?:\.\d{3}(?=[.,]\d))(?:\.\d{3})*+)(?:,(?P<decimals2>\d++))?
      | (?P<lakhs>[1-9]\d?(?:,\d\d(?=,))++,\d{3})(?:\.(?P<decimals3>\d++))?
      | (?P<whole>\d++),(?P<decimals4>\d++) )(?![\d,.])""",
    re.VERBOSE,
)
_BARE = re.compile(r"(-?(?:\d{1,30}|[1-9]\d{0,2}(?:,\d{3}){1,9}))(?:\.0+)?")
_NUMBER = re.compile(
    rf"""(?P<sign>[-+]?)\ ?
    (?P<body>
        (?:(?P<whole>\d++)(?:\ and\ |\ |(?=\\)))?
        (?: (?P<top>{DECIMAL})\ ?/\ ?(?P<bottom>{DECIMAL})
          | \\frac\ ?\{{\ ?(?P<top2>-?{DECIMAL})\ ?\}}\ ?\{{\ ?(?P<bottom2>-?{DECIMAL})\ ?\}}
          | \\frac\ ?(?P<top3>\d)\ ?(?P<bottom3>\d) )
      | (?P<digits>[1-9]\d{{0,2}}(?:\ \d{{3}})++(?!\d)|{DECIMAL})
        (?: [eE](?P<power>[-+]?\d++)
          | \ ?(?:\\times|\\cdot|[*x\u00d7·])\ ?10\ ?(?:\^|\*\*)\ ?
            (?:[{{(]\ ?(?P<power2>[-+]?\d++)\ ?[}})]|(?P<power3>-?\d++)) )?
    )
    (?:\ ?(?P<scale>{SCALE}))?
    (?P<percent>\ ?(?:%|\(%\)|(?i:percent(?:age)?|per\ cent|pct|prozent|pour\ cent|por\ ciento)\b))?""",
    re.VERBOSE,
)
_MAX_CACHED_LENGTH = 40
_FLOAT_NOISE = re.compile(r"(?:0{6,17}|9{6,17})\d{1,3}$")
_SMALL = re.findall(
    r"\w+",
    """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""",
)
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL)} | {
    f"{tens}-{_SMALL[ones]}" if ones else tens: 10 * index + ones
    for index, tens in enumerate(_TENS, 2)
    for ones in range(10)
}


@dataclass(frozen=True)
class Number:
    value: Fraction
    text: str
    """As written, without separators or unit."""
    slack: Fraction = Fraction(0)
    """How far the value that the writer meant may be from `value`."""
    percent: bool = False
    unit: Unit = ()


def read_number(text: str) -> Number | None:
    """The number that a tidied answer is, with its unit if it has one."""
    # Grading reads the same short text several times.
    return _parse_number_cached(text) if len(text) <= _MAX_CACHED_LENGTH else _parse_number(text)


def _parse_number(text: str) -> Number | None:
    if len(text) > MAX_ANSWER_LENGTH:
        return None
    if (bare := _BARE.fullmatch(text)) is not None:  # most answers, so worth a short cut
        return Number(Fraction(int(bare[1].replace(",", ""))), text.replace(",", ""))
    if (named := NUMBER_WORDS.get(text.lower().replace(" ", "-"))) is not None:
        return Number(Fraction(named), str(named))
    if not (match := _NUMBER.match(text)):
        return None
    suffix = text[match.end() :]
    unit = read_unit(suffix) if suffix else ()
    if unit is None or not (reading := _read_decimal(match) if match["digits"] else _read_fraction(match)):
        return None
    value, slack = reading
    if match["scale"]:
        value *= SCALES[match["scale"].lower()]
    sign = match["sign"].strip("+")
    written = sign + match["body"].replace(",", "") + (f" {match['scale']}" if match["scale"] else "")
    percent = bool(match["percent"])
    return Number(-value if sign else value, written + "%" * percent, slack, percent, unit)


_parse_number_cached = lru_cache(maxsize=1024)(_parse_number)


def read_local_number(text: str) -> Number | None:
    """Read a number that may also use another locale's separators. "3,5" is a list too, so callers choose."""
    if (number := read_number(text)) or not (match := _LOCAL_NUMERAL.match(text)):
        return number
    whole, *decimals = filter(None, match.groups()[1:])
    return read_number(match["sign"] + ".".join([re.sub(r"\D", "", whole), *decimals]) + text[match.end() :])


def is_rounding_of(rounded: Number, exact: Number) -> bool:
    """Decide whether a decimal is a fraction or a longer decimal, rounded to at least two places."""
    places = len(rounded.text.partition(".")[2])
    return places >= 2 and rounded.text[-1].isdigit() and round(exact.value, places) == rounded.value


def without_float_noise(number: str) -> str:
    """Remove the rounding error from a decimal that a program printed, as in 0.1 + 0.2. Other digits are kept."""
    whole, _, decimals = number.partition(".")
    digit_count = len((whole + decimals).lstrip("-0"))
    if 15 <= digit_count <= 17 and (noise := _FLOAT_NOISE.search(decimals)):
        whole, _, decimals = f"{Decimal(number):.{noise.start()}f}".partition(".")
    if decimals.strip("0"):
        return f"{whole}.{decimals}"
    return whole if whole.strip("-0") else "0"


def same_number(a: Number, b: Number) -> bool:
    if have_conflict(a.unit, b.unit) or (a.percent != b.percent and (b if a.percent else a).unit):
        return False
    if _close(a, b):
        return True
    # Data sets store 25% as 25 or as 0.25, so against a bare number it may mean either.
    share, bare = (a, b) if a.percent else (b, a)
    return a.percent != b.percent and _close(Number(share.value / 100, "", share.slack / 100), bare)


def _close(a: Number, b: Number) -> bool:
    return a.value == b.value or (bool(slack := max(a.slack, b.slack)) and abs(a.value - b.value) <= slack)


def _exact(digits: str) -> Decimal:
    # Decimal, unlike int and Fraction, reads any number of digits.
    return Decimal(digits.replace(",", "").replace(" ", ""))


def _read_fraction(match: re.Match[str]) -> tuple[Fraction, Fraction] | None:
    top = Fraction(_exact(match["top"] or match["top2"] or match["top3"]))
    bottom = Fraction(_exact(match["bottom"] or match["bottom2"] or match["bottom3"]))
    if not bottom or (match["whole"] and not 0 < top < bottom):
        return None
    return Fraction(_exact(match["whole"] or "0")) + top / bottom, Fraction(0)


def _read_decimal(match: re.Match[str]) -> tuple[Fraction, Fraction] | None:
    power = _exact(match["power"] or match["power2"] or match["power3"] or "0")
    if not -MAX_ANSWER_LENGTH <= power <= MAX_ANSWER_LENGTH:
        return None
    value, slack = Fraction(_exact(match["digits"])), _slack(match["digits"])
    if power:
        scale = Fraction(10) ** int(power)
        value, slack = value * scale, slack * scale
    return value, slack


def _slack(digits: str) -> Fraction:
    whole, _, decimals = digits.replace(",", "").partition(".")
    places, significant = len(decimals.rstrip("0")), len((whole + decimals).strip("0"))
    if 15 <= significant <= 17 and places >= 5:  # a printed float, whose last three digits may be noise
        return Fraction(10 ** (significant - 14), 10**places)
    if places >= 6 and significant >= 4:  # a rounded value, such as 0.333333
        return Fraction(1, 2 * 10 ** len(decimals))
    return Fraction(0)
