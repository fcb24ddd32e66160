"""Trains one policy, and reports on it beside the alternatives, at sizes that it has not seen too."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from reckon_methods.graphs.default.exact import ExactPolicy
from reckon_methods.graphs.default.rules import DefaultRules
from reckon_methods.graphs.files import POLICY_NAMES
from reckon_methods.graphs.graph import Policy, Rules
from reckon_methods.graphs.learned import LearnedPolicy, PolicyFile, actions_of
from reckon_methods.graphs.single import SingleRules, only_action
from reckon_methods.graphs.table import Table
from reckon_methods.graphs.tasks.task import Task
from reckon_methods.storage import write_atomically
from reckon_trainer.planner import ppo
from reckon_trainer.planner.recipes import RECIPES
from reckon_trainer.planner.world import Figures, World


@dataclass(frozen=True)
class Job:
    world: World
    seed: int
    steps: int
    price: float

    @classmethod
    def of(cls, task: Task, table: Table, seed: int = 0, steps: int | None = None, price: float | None = None) -> Self:
        recipe = RECIPES[table.mode]
        return cls(World(task, table), seed, steps or recipe.steps, recipe.price if price is None else price)

    def run(self, out: Path, episodes: int, advance: Callable[[], None]) -> dict[str, Any]:
        table, task = self.world.table, self.world.task
        started = time.process_time()
        stored = self.train(lambda _: advance())
        seconds = time.process_time() - started
        name = POLICY_NAMES[table.mode]
        write_atomically(out / f"{name}.json", stored.model_dump_json() + "\n")
        others = {"exact": self._exact} if table.mode == "default" else {}
        figures = {name: self.evaluate(stored, task.evaluation_sizes, episodes)} | {
            other: self.world.evaluate(player, task.evaluation_sizes, episodes, self.seed)
            for other, player in (others | {"single_prompt": self._single}).items()
        }
        report = {
            "format_version": 1,
            "kind": "planner_report",
            "task": task.name,
            "mode": table.mode,
            "model": table.model,
            "settings": stored.settings | {"episodes": episodes},
            "training_cpu_seconds": round(seconds, 2),
            "policy": str(out / f"{name}.json"),
            "means": {each: self._means(by_size) for each, by_size in figures.items()},
        }
        report |= figures.pop(name) | figures
        write_atomically(out / f"{name}-report.json", json.dumps(report, indent=2) + "\n")
        return report

    def train(self, after_update: Callable[[PolicyFile], None]) -> PolicyFile:
        recipe = RECIPES[self.world.table.mode]
        last = ppo.learn(
            self.world, recipe, self.steps, self.price, self.seed, lambda now: after_update(self._stored(now))
        )
        return self._stored(last)

    def evaluate(self, stored: PolicyFile, sizes: range, episodes: int) -> Figures:
        policy = LearnedPolicy(stored)
        return self.world.evaluate(lambda size: (self.world.rules(size), policy), sizes, episodes, self.seed)

    def _stored(self, layers: ppo.Layers) -> PolicyFile:
        table = self.world.table
        return PolicyFile(
            task=table.task,
            mode=table.mode,
            model=table.model,
            settings={"seed": self.seed, "steps": self.steps, "price": self.price},
            actions=actions_of(self.world.rules(self.world.task.training_sizes[0])),
            table=table if table.mode == "default" else None,
            layers=layers,
        )

    def _exact(self, size: int) -> tuple[Rules, Policy]:
        rules = self.world.rules(size)
        assert isinstance(rules, DefaultRules)
        return rules, ExactPolicy(rules, self.price)

    def _single(self, size: int) -> tuple[Rules, Policy]:
        return SingleRules(self.world.task.solve, size), only_action

    def _means(self, figures: Figures) -> dict[str, dict[str, float]]:
        seen, every = self.world.task.training_sizes, self.world.task.evaluation_sizes
        return {
            f"{sizes[0]}-{sizes[-1]}": {
                name: fmean(by_size[size] for size in sizes) for name, by_size in figures.items()
            }
            for sizes in (seen, every[len(seen) :], every)
        }
