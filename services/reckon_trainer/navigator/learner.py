"""Double DQN, with the paper's schedules stretched or squeezed to the number of episodes."""

import math
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from typing import Self

import numpy as np
import torch
from torch import Tensor

from reckon_methods.navigation import network
from reckon_methods.navigation.greedy import GreedyPolicy, scaled
from reckon_methods.navigation.loop import Move, State
from reckon_methods.navigation.spaces import SPACES
from reckon_trainer.navigator.config import Config, Learning

# The paper multiplies epsilon by 0.9995 at each of about 9,000 steps, and fills 500 slots before it learns.
_EPSILON_DECAY = 9000 * math.log(0.9995)
_WARM_UP = 500 / 9000
_TARGET_EVERY = 50

_Layers = dict[str, tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Transition:
    """A choice, what it earned, and the next choice if there was one."""

    move: Move
    reward: float
    following: Move | None


def transitions(moves: Sequence[Move], rewards: Sequence[float], discount: float) -> list[Transition]:
    """A forced move teaches nothing about choosing, so its reward goes to the choice that led to it."""
    chosen = [index for index, move in enumerate(moves) if not move.forced]
    return [
        Transition(
            moves[start],
            sum(reward * discount**delay for delay, reward in enumerate(rewards[start:end])),
            None if end is None else moves[end],
        )
        for start, end in zip(chosen, [*chosen[1:], None], strict=False)
    ]


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Adam's averages for a dead unit decay into them, and a CPU is slow at those."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class Learner:
    def __init__(
        self, features: dict[str, tuple[float, float]], blocks: tuple[str, ...], learning: Learning, seed: int
    ) -> None:
        # The network is too small to gain from more. An engine in this process has its own thread, and keeps its count.
        torch.set_num_threads(1)
        self._features, self.blocks, self.learning = features, blocks, learning
        self._random = np.random.default_rng(seed)
        self._online = {
            name: (self._initial(inputs, (inputs, outputs)), self._initial(inputs, (outputs,)))
            for name, (inputs, outputs) in network.shapes(len(features), len(blocks)).items()
        }
        self._target = self._copy()
        self._optimiser = torch.optim.Adam([each for layer in self._online.values() for each in layer], fused=True)
        self._memory = array("f")  # a row for each transition, end to end
        self._row_length = 2 * len(features) + 2 + len(blocks)
        self._episodes = self._updates = 0
        # These arrays share the tensors' memory, so the policy follows each update.
        self.layers = {name: (w.detach().numpy(), b.detach().numpy()) for name, (w, b) in self._online.items()}
        self.policy = GreedyPolicy(features, blocks, self.layers)

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls(SPACES[config.strategy].features, config.blocks, config.learning, config.seed)

    def explorer(self, episode: int, random: Random) -> "Explorer":
        epsilon = math.exp(_EPSILON_DECAY * episode / self.learning.episodes)
        return Explorer(self.policy, max(epsilon, self.learning.least_epsilon), random)

    def study(self, episode: Sequence[Transition]) -> list[float]:
        """Remember an episode, make the updates that are due, and give their losses. Removed blocks are left out."""
        self._memory.extend(value for each in episode if each.move.block in self.blocks for value in self._row(each))
        self._episodes += 1
        progress = self._episodes / self.learning.episodes
        for group in self._optimiser.param_groups:
            group["lr"] = self.learning.rate / 2 ** min(int(3 * progress), 2)
        losses = []
        while self._memory and self._updates < self.learning.updates * (progress - _WARM_UP) / (1 - _WARM_UP):
            rows = np.frombuffer(self._memory, np.float32).reshape(-1, self._row_length)
            picks = self._random.integers(len(rows), size=self.learning.batch)
            losses.append(self._update(torch.from_numpy(rows[picks])))
        return losses

    @_without_denormals()
    def _update(self, batch: Tensor) -> float:
        if self._updates % _TARGET_EVERY == 0:
            self._target = self._copy()
        self._updates += 1
        size = len(self._features)
        states, blocks, rewards, next_states, next_allowed = batch.split([size, 1, 1, size, len(self.blocks)], 1)
        with torch.no_grad():
            barred = next_allowed == 0
            best = network.q_values(self._online, next_states).masked_fill(barred, -math.inf).argmax(1, keepdim=True)
            future = network.q_values(self._target, next_states).gather(1, best) * ~barred.all(1, keepdim=True)
        values = network.q_values(self._online, states).gather(1, blocks.long())
        loss = (values - rewards - self.learning.discount * future).square().mean()
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        return float(loss.item())

    def _row(self, transition: Transition) -> list[float]:
        move, following = transition.move, transition.following
        return [
            *scaled(move.state, self._features),
            self.blocks.index(move.block),
            transition.reward,
            *scaled((following or move).state, self._features),
            *(following is not None and block in following.allowed for block in self.blocks),
        ]

    def _initial(self, inputs: int, shape: tuple[int, ...]) -> Tensor:
        values = self._random.uniform(-1, 1, shape) / math.sqrt(inputs)
        return torch.tensor(values, dtype=torch.float32, requires_grad=True)

    def _copy(self) -> _Layers:
        return {name: (w.detach().clone(), b.detach().clone()) for name, (w, b) in self._online.items()}


class Explorer:
    """Epsilon-greedy."""

    reads_state = True

    def __init__(self, greedy: GreedyPolicy, epsilon: float, random: Random) -> None:
        self.blocks = greedy.blocks
        self._greedy, self._epsilon, self._random = greedy, epsilon, random

    async def choose(self, state: State, allowed: tuple[str, ...], position: int) -> Move:
        if self._random.random() < self._epsilon:
            return Move(self._random.choice(allowed), allowed, state)
        return await self._greedy.choose(state, allowed)
