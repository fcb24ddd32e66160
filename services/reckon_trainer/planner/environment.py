"""The simulator as a Gymnasium environment."""

from collections.abc import Callable
from random import Random
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from reckon_methods.graphs.graph import Graph
from reckon_methods.graphs.learned import actions_of, observe
from reckon_methods.graphs.simulator import Simulation
from reckon_trainer.planner.world import World

_NOT_ALLOWED = -0.1
_Observation = NDArray[np.float32]
# Of an action, given the run after it and whether the graph had failed before it. Calls are charged apart.
Reward = Callable[[Simulation, str, bool], float]


class PlannerEnvironment(gymnasium.Env[_Observation, np.int64]):
    def __init__(self, world: World, reward: Reward, price: float) -> None:
        self._world, self._reward, self._price = world, reward, price
        self._random = Random(0)
        rules = world.rules(world.task.training_sizes[0])
        self.actions = actions_of(rules)
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))
        self.observation_space = gymnasium.spaces.Box(-32, 32, (len(observe(Graph(rules))),), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[_Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._random.seed(f"training/{seed}")
        rules = self._world.rules(self._random.choice(self._world.task.training_sizes))
        self._run = Simulation(rules, self._world.odds, self._random)
        return self._observation(), {}

    def step(self, action: np.int64) -> tuple[_Observation, float, bool, bool, dict[str, Any]]:
        graph, name = self._run.graph, self.actions[action]
        if name not in graph.allowed():  # only a learner that ignores the mask gets here
            return self._observation(), _NOT_ALLOWED, False, False, {}
        calls, had_failed = graph.calls, graph.failed
        self._run.step(name)
        reward = self._reward(self._run, name, had_failed) - self._price * (graph.calls - calls)
        return self._observation(), reward, graph.over, False, {}

    def action_masks(self) -> list[bool]:
        allowed = self._run.graph.allowed()
        return [action in allowed for action in self.actions]

    def _observation(self) -> _Observation:
        return np.array(observe(self._run.graph), np.float32)
