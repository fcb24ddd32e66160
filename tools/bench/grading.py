"""Times Reckon's grader against math-verify on replies whose answer is a plain number.

Run as `python -m bench.grading`.
"""

import argparse
import random
import time
from collections.abc import Callable
from typing import NamedTuple

from math_verify import parse, verify

from bench.common import verdict
from reckon_methods.answers import Grader

_ENDINGS = (
    "The final answer is $\\boxed{{{}}}$.",
    "#### {}",
    "The answer is {}.",
    "So she has {} left.",
)


class Case(NamedTuple):
    response: str
    gold: str
    correct: bool


def make_cases(count: int, seed: int) -> list[Case]:
    """Worked solutions of a few steps, a third of them wrong."""
    rng = random.Random(seed)
    cases = []
    for _ in range(count):
        total, steps = rng.randint(2, 5000), []
        for day in range(1, rng.randint(3, 7)):
            gain = rng.randint(2, 900)
            steps.append(f"On day {day} she gets {gain} more, which makes {total} + {gain} = {total + gain}.")
            total += gain
        correct = rng.random() < 2 / 3
        stated = rng.choice(("{}", "{:,}", "{}.0")).format(total if correct else total + rng.randint(1, 9))
        cases.append(Case("\n".join([*steps, rng.choice(_ENDINGS).format(stated)]), str(total), correct))
    return cases


def measure(name: str, grade: Callable[[str, str], bool], cases: list[Case]) -> float:
    """Prints and returns the processor seconds per reply."""
    for case in make_cases(20, seed=-1):  # both sides compile patterns on first use
        grade(case.response, case.gold)
    started = time.process_time()
    agreed = sum(grade(case.response, case.gold) == case.correct for case in cases)
    seconds = (time.process_time() - started) / len(cases)
    print(f"{name:12} {seconds * 1e6:8.0f} µs per reply, {agreed} of {len(cases)} graded as expected")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=random.getrandbits(32))
    options = parser.parse_args()
    cases = make_cases(options.count, options.seed)
    with Grader() as grader:
        ours = measure("Reckon", lambda response, gold: grader.grade(response, gold).correct is True, cases)
    theirs = measure("math-verify", lambda response, gold: verify(parse(gold), parse(response)), cases)
    measured = f"**{theirs / ours:.1f}x**: {ours * 1e6:.0f} µs against {theirs * 1e6:.0f}"
    verdict("Grading a plain number", measured, met=theirs / ours >= 10)


if __name__ == "__main__":
    main()
