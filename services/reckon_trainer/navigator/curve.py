"""The learning curve: how training's own episodes went, exploration included."""

from collections.abc import Sequence
from statistics import fmean

from matplotlib.figure import Figure

from reckon_methods.evaluation.plot import as_svg

_POINTS = 20
_LABELS = {"accuracy": "Share right", "output_tokens": "Output tokens", "loss": "Loss"}


class Curve:
    def __init__(self) -> None:
        self._episodes: list[tuple[bool, int, Sequence[float]]] = []

    def add(self, correct: bool, output_tokens: int, losses: Sequence[float]) -> None:
        self._episodes.append((correct, output_tokens, losses))

    @property
    def points(self) -> list[dict[str, float | None]]:
        """Each is the mean over the episodes since the one before."""
        size = -(-len(self._episodes) // _POINTS)
        points: list[dict[str, float | None]] = []
        for start in range(0, len(self._episodes), size):
            correct, tokens, losses = zip(*self._episodes[start : start + size], strict=True)
            updates = [loss for each in losses for loss in each]
            loss = fmean(updates) if updates else None
            points.append(
                {
                    "episode": start + len(correct),
                    "accuracy": fmean(correct),
                    "output_tokens": fmean(tokens),
                    "loss": loss,
                }
            )
        return points

    def svg(self) -> str:
        figure = Figure(figsize=(10, 3), layout="constrained")
        for axes, (name, label) in zip(figure.subplots(1, len(_LABELS)), _LABELS.items(), strict=True):
            known = [point for point in self.points if point[name] is not None]
            axes.plot([point["episode"] for point in known], [point[name] for point in known], marker=".")
            axes.set(xlabel="Episodes", ylabel=label, ylim=(0, None))
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25)
        return as_svg(figure)
