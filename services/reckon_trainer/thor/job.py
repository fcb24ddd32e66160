"""The training loop of the cold start and of RL. Every rank runs it; only the leader has a course."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

import torch
from pydantic import TypeAdapter

from reckon_methods.run_directory import RunDirectory, write_new_directory
from reckon_runtime.settings import Settings
from reckon_trainer.progress import Progress
from reckon_trainer.thor import checkpoints
from reckon_trainer.thor.config import LearningConfig, RlConfig
from reckon_trainer.thor.course import Course, Lesson
from reckon_trainer.thor.folder import State, get_checkpoint_path
from reckon_trainer.thor.inputs import ADAPTER, MODEL
from reckon_trainer.thor.learner import Learner
from reckon_trainer.thor.losses import Objective
from reckon_trainer.thor.metrics import History
from reckon_trainer.thor.ranks import Ranks
from reckon_trainer.thor.rl import Reinforcement
from reckon_trainer.thor.schedule import compute_learning_rate
from reckon_trainer.thor.targets import Update
from reckon_trainer.thor.weights import Weights

_T = TypeVar("_T")
_BATCH = TypeAdapter(tuple[list[Update], int, float])
_FLAG = TypeAdapter(bool)
_COUNT = TypeAdapter(int)


class Job:
    """torch's work is done on one thread at a time, which leaves the event loop free for rollouts."""

    def __init__(self, kind: str, model: str, config: LearningConfig, directory: RunDirectory, state: State) -> None:
        self._kind, self._model, self._config, self._state = kind, model, config, state
        self._directory = directory
        # A new thread would inherit the count of an engine that has given way to other programs.
        self._new_thread = partial(ThreadPoolExecutor, 1, "learner", torch.set_num_threads, (torch.get_num_threads(),))
        self._thread = self._new_thread()

    async def load(self, settings: Settings) -> Learner:
        """Load the model, and the latest checkpoint if there is one."""
        await self._do(self._load, settings)
        return self._learner

    async def train(self, course: Course | None, progress: Progress) -> list[dict[str, float]]:
        """Gives the figures of every step, to the leader."""
        config, state, ranks = self._config, self._state, self._ranks
        steps = await self._do(ranks.share, course.steps if course else 0, _COUNT)
        with (
            History(self._kind, self._directory.path, state.step) if course else nullcontext() as history,
            progress("Training", max(steps - state.step, 0)) if course else nullcontext(lambda: None) as advance,
        ):
            while state.step < steps:
                last_metrics = history.steps[-1] if history and history.steps else {}
                previous_rate = last_metrics["rate"] if last_metrics.get("step") == state.step else None
                figures = await self._run_step(course, compute_learning_rate(config, state.step, steps, previous_rate))
                if history:
                    history.add({"step": state.step, "steps": steps, **figures})
                if state.step % config.checkpoint_every == 0 or state.step == steps:
                    await self._do(checkpoints.save, self._learner, state, self._directory, ranks)
                advance()
        await self._do(self._finish)
        return history.steps if history else []

    async def _run_step(self, course: Course | None, learning_rate: float) -> dict[str, float]:
        """Every rank uses rank 0's `learning_rate`, since only that rank has the metrics history."""
        state, start_time = self._state, time.monotonic()
        if isinstance(self._config, RlConfig):
            await self._publish_weights(cast("Reinforcement | None", course))
            if self._ranks.device.type == "cpu":
                # OpenMP's workers end with their thread. While there are more of them than cores, even idle ones,
                # the engine's go to sleep after every operation, and sampling takes twice as long.
                self._thread.shutdown()
                self._thread = self._new_thread()
        lesson = await course.lesson(state.step, state.position) if course else Lesson([], 0)
        seconds_waiting = time.monotonic() - start_time
        batch = (lesson.updates, lesson.position, learning_rate)
        updates, position, learning_rate = await self._do(self._ranks.share, batch, _BATCH)
        metrics = await self._do(self._learner.train_step, updates, learning_rate)
        state.step, state.position = state.step + 1, position
        seconds = time.monotonic() - start_time
        timings = {
            "seconds": seconds,
            "seconds_waiting": seconds_waiting,
            "tokens_per_second": metrics["tokens"] / seconds,
        }
        return lesson.figures | metrics | timings | {"rate": learning_rate}

    async def _publish_weights(self, course: Reinforcement | None) -> None:
        """Hand the current weights to the engine, in memory or as a directory. Every rank helps to gather them."""
        weights, step = self._learner.weights, self._state.step
        if not self._publishes_in_memory:
            await self._do(self._export, course.get_version_path(step) if course else None)
        elif course:
            await course.update_engine_weights(step, weights.iterate_engine_weights())
        else:
            await self._do(deque, weights.iterate_engine_weights(), 0)

    def _load(self, settings: Settings) -> None:
        config = self._config
        self._ranks = ranks = Ranks(settings)
        objective = (
            Objective(config.clip_low, config.clip_high, config.correct_gap)
            if isinstance(config, RlConfig)
            else Objective()
        )
        weights = Weights(self._model, config, ranks)
        has_local_engine = isinstance(config, RlConfig) and not (settings.base_url or settings.generation_address)
        self._publishes_in_memory = ranks.share(has_local_engine and not weights.is_adapter, _FLAG)
        self._learner = Learner(weights, config, objective, ranks)
        if self._state.step:
            checkpoints.restore(self._learner, get_checkpoint_path(self._directory, self._state.step), ranks)

    def _export(self, folder: Path | None) -> None:
        with write_new_directory(folder) if folder else nullcontext() as draft:
            self._learner.weights.export(draft)

    def _finish(self) -> None:
        weights, out = self._learner.weights, self._directory.path
        trained = out / (ADAPTER if weights.is_adapter else MODEL)
        with self._directory.write_directory(trained) if self._ranks.leads else nullcontext() as draft:
            weights.export(draft)
        if self._ranks.leads and weights.is_adapter:
            with self._directory.write_directory(out / MODEL) as draft:
                weights.merge(out / ADAPTER, draft)
        self._ranks.close()

    async def _do(self, work: Callable[..., _T], *arguments: object) -> _T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
