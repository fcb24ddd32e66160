"""What a finished job leaves beside its result: its figures, and its learning curve."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from reckon_methods.evaluation.plot import as_svg
from reckon_methods.storage import write_atomically

Steps = Sequence[Mapping[str, float]]
LABELS = {
    "episode/reward": "Share of rollouts right",
    "episode/failed": "Share with a failed block",
    "logprob_gap": "Sampler's log-probability gap",
    "loss": "Loss",
}


def finish(out: Path, kind: str, metrics: dict[str, Any]) -> dict[str, Any]:
    result = {"state": "succeeded", "kind": kind, "metrics": metrics}
    write_atomically(out / "training.json", json.dumps({"format_version": 1, **result}, indent=2))
    return result


def summary(steps: Steps) -> dict[str, Any]:
    """`first` and `last` are means over a tenth of the steps."""
    tenth = max(len(steps) // 10, 1)
    return {
        "steps": len(steps),
        "steps_with_updates": sum(each["tokens"] > 0 for each in steps),
        "tokens": sum(each["tokens"] for each in steps),
        "seconds": sum(each["seconds"] for each in steps),
        **{name: sum(step.get(name, 0) for step in steps) for name in ("truncated", "grader_timeouts")},
        "first": _means(steps[:tenth]),
        "last": _means(steps[-tenth:]),
    }


def curve(steps: Steps) -> str:
    names = [name for name in LABELS if any(name in each for each in steps)] or ["loss"]
    figure = Figure(figsize=(max(3.2 * len(names), 5), 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        known = [each for each in steps if name in each]
        axes.plot([each["step"] for each in known], [each[name] for each in known], marker=".")
        axes.set(xlabel="Steps", ylabel=LABELS[name])
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return as_svg(figure)


def _means(steps: Steps) -> dict[str, float]:
    known = {name: [each[name] for each in steps if name in each] for name in LABELS}
    return {name: fmean(values) for name, values in known.items() if values}
