"""Parses the unit after a number, and decides whether two units conflict."""

import re
from collections import defaultdict
from typing import NamedTuple

# One unit for each comma-separated group. A spelling in two groups may mean either.
_SPELLINGS = """
    mm 毫米 мм, cm 厘米 zentimeter centimètre centímetro см, m 米 mètre metro метров м, dm 分米,
    km 千米 公里 kilomètre kilómetro км, in inch inches, ft foot feet, yd yard, mi mile, acre, hectare,
    mg, g 克 gramm gramme gramo, kg kilo 千克 公斤 kilogramm kilogramme kilogramo кг, lb pound, oz ounce, ton tonne 吨,
    ml 毫升, l 升 litro, gal gallon, qt quart, pint, cup, tsp teaspoon, tbsp tablespoon,
    ms, s sec 秒 sekunde sekunden seconde segundo secondi секунд,
    min minute 分钟 分 minuten minuto minuti минут минуты, h hr hour 小时 時間 stunde stunden heure hora час часа часов,
    day 天 tage tagen jour día giorni день дня дней, week 周 woche wochen semaine semana,
    month 个月 monat monate mois mes meses, yr year 年 jahr jahre jahren année ans año год года лет,
    decade, century centuries, am, pm,
    usd dollar dólar dólares 美元, cent ¢ centime centavo 分, eur euro 欧元 евро, gbp pound, penny pennies pence,
    jpy yen 円 ¥, cny yuan 元 ¥, inr rupee, peso, franc chf, rub ruble рублей,
    deg ° degree 度, celsius centigrade ℃ ° degree 度, fahrenheit ℉ ° degree 度, kelvin, rad radian,
    Hz hz, kW kw, kwh, kJ kj, eV ev, Pa pa, atm, psi, cal calorie, kcal kilocalorie calorie, rpm, bit,
    kB kb, MB, GB gb, TB tb terabyte
"""
_SI_UNITS = """
    m meter metre, g gram, s second, l L liter litre, N newton, J joule, W watt, V volt, A amp ampere, Ω ohm,
    Hz hertz, Pa pascal, eV, mol mole, B byte
"""
_SI_PREFIXES = {"": "", "n": "nano", "μ": "micro", "m": "milli", "c": "centi", "k": "kilo", "M": "mega", "G": "giga"}
_LENGTHS = frozenset({"cm", "m", "km", "ft", "mi"})
_DIMENSIONS = {"square": 2, "sq": 2, "平方": 2, "cubic": 3, "立方": 3}
_ALIASES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"\\text\{(\w)\}", r"\1"),
        (r"([ap])\. ?m\b\.?", r"\1m"),
        (r"(?:°|degrees?) {0,3}(?:c|celsius|centigrade)\b", "celsius"),
        (r"(?:°|degrees?) {0,3}(?:f|fahrenheit)\b", "fahrenheit"),
        (r"\bmph\b", "mi/h"),
        (r"\bk(?:ph|mh|mph)\b", "km/h"),
        (r" per | an (?=hour)", "/"),
        (r"(?<=[a-z]) squared\b|(?<=[cmk]m)2\b|(?<= m)2\b", "^2"),
        (r"(?<=[a-z]) cubed\b|(?<=[cmk]m)3\b|(?<= m)3\b", "^3"),
        (r"(平方|立方)", r"\1 "),
        (r"µ|\\mu ?", "μ"),
        (r"\\Omega", "Ω"),
    ]
]
# Words that change the value of the number before them, or hedge it.
_OPERATIONS = frozenset(
    re.findall(
        r"\w+",
        """pi sqrt root squared cubed factorial plus minus over divided or not sin cos tan log ln exp
        half halves third thirds fourths fifths tenths hundredths""",
    )
)
_POWER = r" ?\^\{?(-?[1-4])\}?(?!\d)"
_FACTOR = re.compile(rf"(/ {{0,3}})?([^\W\d_]+|[°¢¥℃℉])(?:{_POWER})?")
_UNIT = re.compile(rf"(?:{_POWER}|[^\W\d_]|[ /.'°¢¥℃℉-])++")
_PARENTHESISED = re.compile(r" ?\(([^()]{1,60})\)")
_NOTE = re.compile(r"(?!or |not )[\w ,'-]{0,60}?(?<![\w\\])(?!sqrt|root|plus|minus|sin|cos|tan|log|exp)[^\W\d]{3}")
_MAX_UNIT_LENGTH = 2_000


class Factor(NamedTuple):
    meanings: frozenset[str]
    power: int


Unit = tuple[Factor, ...]
"""Empty for a plain noun ("apples"), which conflicts with nothing."""


def _build_spelling_table() -> dict[str, frozenset[str]]:
    meanings = defaultdict(set)
    for group in map(str.split, _SPELLINGS.split(",")):
        for spelling in group:
            meanings[spelling].add(group[0])
    for group in map(str.split, _SI_UNITS.split(",")):
        for symbol, prefix in _SI_PREFIXES.items():
            for name in group:
                is_word = len(name) > 2 and name != "mol"
                meanings[(prefix if is_word else symbol) + name].add(symbol + group[0])
    meanings["K"] = meanings["kelvin"]
    return {spelling: frozenset(names) for spelling, names in meanings.items()}


_MEANINGS = _build_spelling_table()


def read_unit(suffix: str) -> Unit | None:
    """Parse the text after a number as its unit. Returns None if it is more mathematics, or a hedge."""
    if len(suffix) > _MAX_UNIT_LENGTH:
        return None
    note = _PARENTHESISED.fullmatch(suffix)  # "14 (pencils)"
    text = f" {note[1]}" if note else suffix
    for pattern, replacement in _ALIASES:
        text = pattern.sub(replacement, text)
    factors = _FACTOR.findall(text)
    if note and suffix.startswith(" ") and _NOTE.match(text, 1):
        return _read_factors(factors)
    if not factors or not _UNIT.fullmatch(text) or text.lstrip()[0] in "-^":
        return None
    if _OPERATIONS.intersection(word.lower() for _, word, _ in factors):
        return None
    first, unit = factors[0][1], _read_factors(factors)
    if first.isalpha() and first[0] >= "\u0400":  # neither Latin nor Greek, so not a variable
        return unit
    if len(first) == 1 and first.isalpha():  # a variable, unless it is typeset or used as a unit
        if "\\text" in suffix or "\\Omega" in suffix:
            return unit or (Factor(frozenset({first}), 1),)
        is_speed = len(unit) == 2 and unit[1].meanings <= {"s", "h", "min"}
        return unit if is_speed or (unit and note and suffix.startswith(" ")) else None
    return unit if unit or first in ("in", "sq") or (len(first) > 2 and text.startswith(" ")) or note else None


def have_conflict(a: Unit, b: Unit) -> bool:
    """Decide whether two units differ. A rate may omit its denominator ("$18 a day"), but a speed may not."""
    if not a or not b:
        return False
    if any(x.power != y.power or not x.meanings & y.meanings for x, y in zip(a, b, strict=False)):
        return True
    omitted = max(a, b, key=len)[min(len(a), len(b)) :]
    return bool(omitted and a[0].meanings & _LENGTHS and omitted[0].meanings <= {"s", "h"})


def _read_factors(factors: list[tuple[str, str, str]]) -> Unit:
    """Read the leading measure and its denominators. Later words only describe what is measured."""
    unit: list[Factor] = []
    power = 1
    for index, (slash, word, exponent) in enumerate(factors):
        power *= -1 if slash else 1
        if dimension := _DIMENSIONS.get(word.lower()):
            power *= dimension
            continue
        power *= int(exponent or 1)
        is_preposition = word == "in" and power == 1 and index + 1 < len(factors) and not factors[index + 1][0]
        if not (meanings := _get_meanings(word)) or is_preposition or bool(unit) != (power < 0):
            break
        unit.append(Factor(meanings, power))
        power = 1
    return tuple(unit)


def _get_meanings(word: str) -> frozenset[str] | None:
    singular = word.lower().removesuffix("s") if len(word) > 2 else ""
    return _MEANINGS.get(word) or _MEANINGS.get(word.lower()) or _MEANINGS.get(singular)
