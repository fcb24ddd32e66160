"""95% intervals, and AUROC."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson(share: float, count: int) -> tuple[float, float]:
    if not count:
        return 0.0, 1.0
    weight = _Z**2 / count
    centre = (share + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return max(min(centre - margin, share), 0.0), min(max(centre + margin, share), 1.0)


def paired_interval(differences: Sequence[float]) -> tuple[float, float]:
    """Agresti and Min's: half a question is added to each kind of pair, so agreement never gives zero width."""
    count = len(differences) + 2
    mean = sum(differences) / count
    variance = (sum(difference**2 for difference in differences) + 1) / count - mean**2
    margin = _Z * math.sqrt(variance / count)
    return max(mean - margin, -1.0), min(mean + margin, 1.0)


def auroc(right: Sequence[float], wrong: Sequence[float]) -> float | None:
    """The chance that something right scores above something wrong. A tie counts half."""
    if not right or not wrong:
        return None
    ordered = sorted(wrong)
    beaten = sum(bisect_left(ordered, score) + bisect_right(ordered, score) for score in right) / 2
    return beaten / (len(right) * len(wrong))


def auroc_interval(area: float, right: int, wrong: int) -> tuple[float, float]:
    """Hanley and McNeil's approximation."""
    spread = (right - 1) * (area / (2 - area) - area**2) + (wrong - 1) * (2 * area**2 / (1 + area) - area**2)
    margin = _Z * math.sqrt(max(area * (1 - area) + spread, 0) / (right * wrong))
    return max(area - margin, 0.0), min(area + margin, 1.0)
