"""Each mode's reward and its settings for PPO."""

from dataclasses import dataclass
from typing import Any

from reckon_methods.graphs.default.exact import PRICE
from reckon_methods.graphs.default.rules import DefaultRules
from reckon_methods.graphs.graph import BACKTRACK
from reckon_methods.graphs.simulator import Simulation
from reckon_methods.graphs.table import Mode
from reckon_trainer.planner.environment import Reward

UPDATES = 16


@dataclass(frozen=True)
class Recipe:
    reward: Reward
    price: float
    steps: int
    environments: int
    batch_size: int
    width: int
    ppo: dict[str, Any]


def _paper_reward(run: Simulation, action: str, had_failed: bool) -> float:
    """The paper's, less what it pays for a good layer and for a failure that is undone: both reward padding."""
    if run.graph.over:
        return 1.0 if run.solved else -0.2
    if action == BACKTRACK:
        return 0.1 if had_failed and not run.graph.failed else -0.1
    return -0.1 if run.graph.failed else 0.0


def _default_reward(run: Simulation, action: str, had_failed: bool) -> float:
    """The chance of being right has the same mean as being right, and far less noise."""
    assert isinstance(run.graph.rules, DefaultRules)
    return run.graph.rules.chance(run.graph)


def _paper_learning_rate(remaining: float) -> float:
    return 1e-6 + (5e-4 - 1e-6) * min((1 - remaining) / 0.1, remaining / 0.9)


RECIPES: dict[Mode, Recipe] = {
    "paper": Recipe(
        _paper_reward,
        price=0.005,
        steps=2**14,
        environments=8,
        batch_size=64,
        width=64,
        ppo={
            "n_epochs": 8,
            "ent_coef": 0.03,
            "learning_rate": _paper_learning_rate,
            "clip_range": lambda remaining: 0.3 - 0.15 * remaining,
        },
    ),
    "default": Recipe(
        _default_reward,
        price=PRICE,
        steps=2**15,
        environments=64,
        batch_size=512,
        width=32,
        ppo={
            "n_epochs": 6,
            "ent_coef": 0.003,
            "learning_rate": 6e-3,
            "clip_range": 0.3,
            "gamma": 1.0,
        },
    ),
}
