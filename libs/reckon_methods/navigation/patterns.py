"""The commonest sequences of blocks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

_MOST = 8


def commonest_patterns(runs: Iterable[tuple[Sequence[str], bool]]) -> list[dict[str, Any]]:
    """Takes each run's blocks, and whether its answer was right."""
    marks = defaultdict(list)
    for blocks, correct in runs:
        if blocks:
            marks[tuple(blocks)].append(correct)
    ranked = sorted(marks.items(), key=lambda pair: (-len(pair[1]), pair[0]))[:_MOST]
    return [{"blocks": list(blocks), "total": len(right), "correct": sum(right)} for blocks, right in ranked]
