"""Weighs the answers given so far: a softmax over them and "none of these", linear in their evidence.

A signal counts by how far it is from its mean over the question's attempts. So it can tell answers apart, but a
model that is always surer or terser than the one that was trained on is not trusted more or less for it.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

Signals = Mapping[str, float]

# Where training starts, and where a weight stays if its signal was never seen.
PRIOR = {
    "votes": 1.0,
    "prose_and_program": 0.0,
    "none": 0.0,
    "none_by_answers": 0.0,
    "program": 0.0,
    "greedy": 0.0,
    "code_failed": -0.5,
    "numbers_unused": 0.0,
    "confidence": 0.0,
    "prm_score": 0.5,
}
MAJORITY = {"votes": 1.0}


def evidence(answers: Sequence[Sequence[Signals]]) -> list[Signals]:
    """Takes the signals of each answer's attempts. Gives a row for each answer, and a last one for none."""
    seen = defaultdict(list)
    for attempts in answers:
        for attempt in attempts:
            for name, value in attempt.items():
                seen[name].append(value)
    usual = {name: fmean(values) for name, values in seen.items()}
    rows: list[Signals] = [
        {name: fmean(attempt.get(name, mean) for attempt in attempts) - mean for name, mean in usual.items()}
        | {
            "votes": math.log(len(attempts)),
            "prose_and_program": float(len({attempt["program"] for attempt in attempts}) > 1),
        }
        for attempts in answers
    ]
    return [*rows, {"none": 1.0, "none_by_answers": math.log(len(answers))}]


def beliefs(answers: Sequence[Sequence[Signals]], weights: Mapping[str, float]) -> list[float]:
    """The chance that each answer is right."""
    logits = [sum(weights.get(name, 0.0) * value for name, value in row.items()) for row in evidence(answers)]
    odds = [math.exp(logit - max(logits)) for logit in logits]
    return [each / sum(odds) for each in odds[:-1]]
