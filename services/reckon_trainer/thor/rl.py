"""Hierarchical RL: each lesson is groups of rollouts from the latest weights."""

import asyncio
import shutil
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, Protocol, cast

from reckon.errors import InvalidRequestError
from reckon_methods.concurrency import cancel
from reckon_methods.datasets import Example
from reckon_methods.generation import ModelInfo
from reckon_runtime.deployment import RemoteDeployment
from reckon_trainer.thor.collection import Collection
from reckon_trainer.thor.config import RlConfig
from reckon_trainer.thor.course import Lesson, Order
from reckon_trainer.thor.groups import updates
from reckon_trainer.thor.rollouts import Sampler


class _UpdatableEngine(Protocol):
    async def update_weights(self, name: str, weights: Iterable[tuple[str, Any]]) -> None: ...


class Reinforcement:
    """Every call names its version, and a replica loads a version that it lacks. So none can be silently stale."""

    def __init__(
        self,
        examples: Sequence[Example],
        config: RlConfig,
        deployment: RemoteDeployment,
        model: ModelInfo,
        adapters: Path,
    ) -> None:
        self.steps = config.steps
        self._examples, self._config, self._deployment, self._model = examples, config, deployment, model
        self._order = Order(len(examples), config.seed)
        # A job that resumes may give a version other weights than it had, and engines cache by name.
        self._versions = adapters / f"rollout-{uuid.uuid4().hex[:8]}"
        self._ahead: asyncio.Future[Lesson] | None = None

    def get_version_path(self, step: int) -> Path:
        """Return the directory for the weights that `step` samples from. Its name is that of the version."""
        return Path(f"{self._versions}@{step}")

    async def update_engine_weights(self, step: int, weights: Iterable[tuple[str, Any]]) -> None:
        """Copy `weights` into the embedded engine of this process, as the version that `step` samples from."""
        engine = cast("_UpdatableEngine", self._deployment.local_engine)
        await engine.update_weights(self.get_version_path(step).name, weights)

    async def lesson(self, step: int, position: int) -> Lesson:
        lesson = await (self._ahead or self._collect(step, position, version=step))
        shutil.rmtree(self.get_version_path(step - 1), ignore_errors=True)
        self._ahead = None
        if self._config.overlap and step + 1 < self.steps:
            self._ahead = asyncio.ensure_future(self._collect(step + 1, lesson.position, version=step))
        return lesson

    async def aclose(self) -> None:
        await cancel([self._ahead] if self._ahead else [])
        for folder in self._versions.parent.glob(f"{self._versions.name}@*"):
            shutil.rmtree(folder)

    async def _collect(self, step: int, position: int, version: int) -> Lesson:
        config = self._config
        model = replace(self._model, adapter=self.get_version_path(version).name)
        collection = Collection(Sampler(self._deployment, model, version, config), step)
        await collection.collect(self._examples[self._order.row(place)] for place in count(position))
        if not collection.episodes and collection.questions_used >= min(len(self._examples), 16):
            raise InvalidRequestError(f"{collection.questions_used} questions in a row do not fit the model's context")
        taught = updates(collection.levels, config.updates, config.nll_weight)
        return Lesson(taught, position + collection.questions_used, collection.figures)
