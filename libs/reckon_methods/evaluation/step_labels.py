"""How well a PRM finds the first wrong step, as ProcessBench measures it."""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean, harmonic_mean
from typing import Any

from reckon_methods.evaluation.statistics import auroc, auroc_interval, wilson
from reckon_methods.evaluation.traces import ScoredSolution
from reckon_methods.generation import Usage


def first_error(scores: Sequence[float], threshold: float) -> int:
    return next((index for index, score in enumerate(scores) if score < threshold), -1)


def summarise_scores(solutions: Sequence[ScoredSolution], threshold: float) -> dict[str, Any]:
    sound = [solution for solution in solutions if solution.first_error < 0]
    flawed = [solution for solution in solutions if solution.first_error >= 0]
    on_sound, on_flawed = _accuracy(sound, threshold), _accuracy(flawed, threshold)
    # Steps after the first error have no label.
    right_steps = [score for each in sound for score in each.scores]
    right_steps += [score for each in flawed for score in each.scores[: each.first_error]]
    wrong_steps = [each.scores[each.first_error] for each in flawed]
    area = auroc(right_steps, wrong_steps)
    return {
        "prm": solutions[0].prm if solutions else None,
        "total": len(solutions),
        "threshold": threshold,
        "sound": on_sound,
        "flawed": on_flawed,
        "f1": float(harmonic_mean([on_sound["accuracy"], on_flawed["accuracy"]])) if sound and flawed else None,
        "auroc": area,
        "auroc_interval": None if area is None else auroc_interval(area, len(right_steps), len(wrong_steps)),
        "usage": asdict(sum((solution.usage for solution in solutions), Usage())),
    }


def _accuracy(solutions: Sequence[ScoredSolution], threshold: float) -> dict[str, Any]:
    hits = [first_error(solution.scores, threshold) == solution.first_error for solution in solutions]
    accuracy = fmean(hits) if hits else None
    return {"total": len(hits), "accuracy": accuracy, "interval": wilson(accuracy or 0.0, len(hits))}
