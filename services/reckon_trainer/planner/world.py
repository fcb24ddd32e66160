"""A task's simulator at each size, and how a policy does in it."""

from collections.abc import Callable, Iterable
from functools import cache
from random import Random
from statistics import fmean

from reckon_methods.graphs.default.rules import DefaultRules
from reckon_methods.graphs.graph import Policy, Rules
from reckon_methods.graphs.odds import Odds
from reckon_methods.graphs.paper.rules import PaperRules
from reckon_methods.graphs.simulator import Simulation
from reckon_methods.graphs.table import Table
from reckon_methods.graphs.tasks.task import Task

Figures = dict[str, dict[int, float]]  # "solved" and "calls", each by size


class World:
    def __init__(self, task: Task, table: Table) -> None:
        self.task = task
        self.table = table
        self.odds = Odds(table)
        self.rules = cache(self._rules)

    def evaluate(
        self, player: Callable[[int], tuple[Rules, Policy]], sizes: Iterable[int], episodes: int, seed: int
    ) -> Figures:
        figures: Figures = {"solved": {}, "calls": {}}
        for size in sizes:
            rules, policy = player(size)
            random = Random(f"evaluation/{seed}/{size}")
            runs = [Simulation(rules, self.odds, random).play(policy) for _ in range(episodes)]
            figures["solved"][size] = fmean(run.solved for run in runs)
            figures["calls"][size] = fmean(run.graph.calls for run in runs)
        return figures

    def _rules(self, size: int) -> Rules:
        if self.table.mode == "paper":
            return PaperRules(self.task.name, size)
        return DefaultRules(self.task, self.task.example(size, Random(size)), self.odds)
