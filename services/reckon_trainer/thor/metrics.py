"""A job's figures, step by step: in a file, for TensorBoard and for Prometheus."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from prometheus_client import Counter, Gauge

from reckon_methods.storage import write_atomically

_GAUGES = {
    name: Gauge(f"reckon_training_{name}", meaning, ["kind"])
    for name, meaning in {
        "step": "Steps finished.",
        "loss": "The last step's loss.",
        "logprob_gap": "Mean absolute difference between the sampler's and the trainer's log-probabilities.",
        "gradient_norm": "The gradient's norm before clipping.",
        "tokens_per_second": "Tokens learned from, over the whole step's time.",
    }.items()
}
_REWARD = Gauge("reckon_training_reward", "The mean reward of the last step's rollouts.", ["kind", "level"])
_GROUPS = Counter("reckon_training_groups", "Groups of rollouts, by what became of them.", ["kind", "level", "fate"])


def export(kind: str, figures: Mapping[str, float]) -> None:
    """Figures of one level are named like `episode/reward` and `step/groups/flat`."""
    for name, value in figures.items():
        match name.split("/"):
            case [plain] if plain in _GAUGES:
                _GAUGES[plain].labels(kind).set(value)
            case [level, "reward"]:
                _REWARD.labels(kind, level).set(value)
            case [level, "groups", fate]:
                _GROUPS.labels(kind, level, fate).inc(value)


class History:
    """Steps after the checkpoint that a job resumes from are forgotten, since they are done again."""

    def __init__(self, kind: str, out: Path, done: int) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._kind, self._file = kind, out / "metrics.jsonl"
        lines = self._file.read_text(encoding="utf-8").splitlines()[:done] if self._file.exists() else []
        write_atomically(self._file, "".join(f"{line}\n" for line in lines))
        # TensorBoard hides what earlier event files hold from `purge_step` on, so none of them need be deleted.
        self._board: Any = SummaryWriter(str(out / "tensorboard"), purge_step=done + 1)
        self.steps: list[dict[str, float]] = [json.loads(line) for line in lines]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._board.close()

    def add(self, figures: dict[str, float]) -> None:
        with self._file.open("a", encoding="utf-8") as file:
            file.write(json.dumps(figures) + "\n")
            file.flush()
            os.fsync(file.fileno())
        self.steps.append(figures)
        for name, value in figures.items():
            if name not in ("step", "steps"):
                self._board.add_scalar(name, value, int(figures["step"]))
        self._board.flush()
        export(self._kind, figures)
