"""Masked PPO from sb3-contrib. What it learns leaves here as plain numbers, since its own format is a pickle."""

from collections.abc import Callable
from functools import partial

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

from reckon_trainer.planner.environment import PlannerEnvironment
from reckon_trainer.planner.recipes import UPDATES, Recipe
from reckon_trainer.planner.world import World

Layers = list[tuple[list[list[float]], list[float]]]


class _AfterUpdate(BaseCallback):
    def __init__(self, notify: Callable[[], None]) -> None:
        super().__init__()
        self._notify = notify

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps:
            self._notify()

    def _on_training_end(self) -> None:
        self._notify()


def learn(
    world: World, recipe: Recipe, steps: int, price: float, seed: int, after_update: Callable[[Layers], None]
) -> Layers:
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.distributions.Distribution.set_default_validate_args(False)
    environment = partial(PlannerEnvironment, world, recipe.reward, price)
    rollout = max(steps // UPDATES // recipe.environments, 1)
    model = MaskablePPO(
        "MlpPolicy",
        DummyVecEnv([environment] * recipe.environments),
        n_steps=rollout,
        policy_kwargs={"net_arch": [recipe.width] * 2, "optimizer_kwargs": {"fused": True, "eps": 1e-5}},
        seed=seed,
        device="cpu",
        batch_size=min(recipe.batch_size, rollout * recipe.environments),
        **recipe.ppo,
    )
    model.set_logger(Logger(None, []))  # its own makes a folder
    model.learn(rollout * recipe.environments * UPDATES, _AfterUpdate(lambda: after_update(_actor(model))))
    return _actor(model)


def _actor(model: MaskablePPO) -> Layers:
    """Rounded, which keeps the file small. Every figure is of the rounded policy."""
    modules = (*model.policy.mlp_extractor.policy_net, model.policy.action_net)
    linear = [module for module in modules if isinstance(module, torch.nn.Linear)]
    return [
        (each.weight.double().round(decimals=3).tolist(), each.bias.double().round(decimals=3).tolist())
        for each in linear
    ]
