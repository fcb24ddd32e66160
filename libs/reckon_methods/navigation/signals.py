"""What can be told about an attempt at no cost in tokens."""

import math
import re
from statistics import fmean

from reckon_methods.navigation.draws import PROGRAM, Draw

_NUMERAL = re.compile(r"[0-9]++(?:,[0-9]{3})*+(?:\.[0-9]++)?")


def signals(question: str, draw: Draw) -> dict[str, float]:
    """One that cannot be had is left out."""
    attempt = draw.attempt
    found = {
        "program": float(draw.block == PROGRAM),
        "greedy": float(draw.number == 0),
        "code_failed": float(draw.block == PROGRAM and (attempt.blocks_failed > 0 or not attempt.blocks_passed)),
    }
    if given := _numerals(question):
        found["numbers_unused"] = float(not given <= _numerals(attempt.text))
    if draw.logprobs:
        found["confidence"] = max(fmean(draw.logprobs), -1.0) * 10
    if draw.score is not None:
        found["prm_score"] = math.log((draw.score + 0.02) / (1.02 - draw.score))
    return found


def _numerals(text: str) -> set[float]:
    return {float(numeral.replace(",", "")) for numeral in _NUMERAL.findall(text)}
