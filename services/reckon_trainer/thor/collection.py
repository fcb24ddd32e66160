"""Collects one step's groups, at both levels."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import islice
from math import ceil
from random import Random
from statistics import fmean
from typing import TypeVar

from reckon_methods.concurrency import gather
from reckon_methods.datasets import Example
from reckon_methods.generation import ContextFullError
from reckon_methods.tools.loop import Trajectory
from reckon_trainer.thor.groups import Group
from reckon_trainer.thor.rollouts import Episode, Sampler

_T = TypeVar("_T")
EPISODE, STEP = "episode", "step"


class Collection:
    """What it collects depends on the seeds alone, and not on which rollout finishes first."""

    def __init__(self, sampler: Sampler, step: int) -> None:
        self._sampler, self._config, self._step = sampler, sampler.config, step
        self._turns = asyncio.Semaphore(self._config.concurrency)
        self._episodes: dict[int, list[Episode]] = {}
        self._retry_rewards: list[float] = []
        self._fates: Counter[str] = Counter()
        self.levels: dict[str, list[Group]] = defaultdict(list)

    async def collect(self, questions: Iterator[Example]) -> None:
        config = self._config
        if config.episode_level:
            await self._fill(EPISODE, questions, self._episode_group, config.groups)
        else:
            await gather(self._episode_group(*each) for each in enumerate(islice(questions, config.groups)))
        if config.step_level:
            await self._fill(STEP, iter(self._failures()), self._retry_group, config.step_groups or config.groups)

    @property
    def questions_used(self) -> int:
        return len(self._episodes)

    @property
    def episodes(self) -> list[Episode]:
        return [episode for _, group in sorted(self._episodes.items()) for episode in group]

    @property
    def figures(self) -> dict[str, float]:
        """Rewards are over all graded rollouts, those that were dropped too."""
        episodes = self.episodes
        means: dict[str, Sequence[float]] = {
            f"{EPISODE}/reward": [each.rollout.reward for each in episodes if each.graded],
            f"{EPISODE}/failed": [each.failed for each in episodes],
            f"{EPISODE}/void": [each.void for each in episodes],
            f"{EPISODE}/tokens": [each.rollout.length for each in episodes],
            f"{STEP}/reward": self._retry_rewards,
        }
        found = {name: fmean(values) for name, values in means.items() if values}
        counts = {
            "truncated": sum(episode.truncated for episode in episodes),
            "grader_timeouts": sum(not episode.graded for episode in episodes),
        }
        return {"sampler_version": self._sampler.version, **found, **counts, **self._fates}

    async def _fill(
        self, level: str, starts: Iterator[_T], sample: Callable[[int, _T], Awaitable[Group | None]], wanted: int
    ) -> None:
        """Each wave is sized by the share of groups kept so far."""
        kept, numbered, tried = self.levels[level], enumerate(starts), 0
        while len(kept) < wanted:
            size = ceil((wanted - len(kept)) * max(tried, 1) / max(len(kept), 1))
            wave = list(islice(numbered, min(size, wanted * (1 + self._config.refills) - tried)))
            if not wave:
                return
            tried += len(wave)
            for group in await gather(sample(*each) for each in wave):
                fate = self._fate(group)
                self._fates[f"{level}/groups/{fate}"] += 1
                if group and fate == "kept":
                    kept.append(group)

    def _fate(self, group: Group | None) -> str:
        if group is None:
            return "unfit"
        if len(group) < 2:
            return "too_few"
        return "flat" if self._config.drop_flat and len({rollout.reward for rollout in group}) == 1 else "kept"

    async def _episode_group(self, number: int, example: Example) -> Group | None:
        self._episodes[number] = []
        try:
            self._episodes[number] = await self._members(self._sampler.episode, example, f"{EPISODE}/{number}")
        except ContextFullError:
            return None
        drops_failed = self._config.drop_failed
        graded = (episode for episode in self._episodes[number] if episode.graded)
        return [each.rollout for each in graded if not (each.void or (each.failed and drops_failed))]

    async def _retry_group(self, number: int, failed: Trajectory) -> Group:
        group = await self._members(self._sampler.retry, failed, f"{STEP}/{number}")
        self._retry_rewards += [rollout.reward for rollout in group]
        return [rollout for rollout in group if rollout.pieces]

    async def _members(self, play: Callable[..., Awaitable[_T]], start: object, name: str) -> list[_T]:
        async def member(number: int) -> _T:
            async with self._turns:
                return await play(start, f"{self._step}/{name}/{number}")

        return await gather(map(member, range(self._config.group_size)))

    def _failures(self) -> Sequence[Trajectory]:
        failures = [each.trajectory for each in self.episodes if each.failed]
        Random(f"{self._config.seed}/{self._step}").shuffle(failures)
        return failures
