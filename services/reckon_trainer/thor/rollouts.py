"""Samples episodes, and retries of their failed rounds, with the tool loop that serves users."""

import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from random import Random
from typing import TypeVar

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_exponential

from reckon.errors import DeadlineExceededError, OverloadedError, UnavailableError
from reckon_methods import prompts
from reckon_methods.datasets import Example
from reckon_methods.evaluation.grading import grade_reply
from reckon_methods.generation import Chunk, GenerationRequest, Generator, ModelInfo
from reckon_methods.options import Options
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.tools.loop import Trajectory, advance, conclude, replay
from reckon_runtime.deployment import RemoteDeployment
from reckon_trainer.thor.config import RlConfig
from reckon_trainer.thor.groups import Rollout
from reckon_trainer.thor.targets import Piece

_T = TypeVar("_T")


@dataclass(frozen=True)
class Episode:
    rollout: Rollout
    trajectory: Trajectory
    answered: bool
    truncated: bool = False
    graded: bool = True
    """False after a grader timeout. The rollout then has no reward, and must not be learned from."""

    @property
    def failed(self) -> bool:
        return self.trajectory.rounds[-1].failed

    @property
    def void(self) -> bool:
        return not (self.answered or self.failed or self.trajectory.observations)


@dataclass
class _Recorder:
    """Keeps the ids that the engine read and wrote, call by call."""

    generator: Generator
    pieces: list[Piece] = field(default_factory=list)

    async def describe(self, model: str, adapter: str = "") -> ModelInfo:
        return await self.generator.describe(model, adapter)

    async def generate(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        # Cutting off the tail, like any temperature but 1, would sample from another policy than the one that learns.
        request = replace(request, temperature=1.0, top_k=0, logprobs=True, return_prompt_token_ids=True)
        chunks = []
        try:
            async with aclosing(self.generator.generate(request)) as sample:
                async for chunk in sample:
                    chunks.append(chunk)
                    yield chunk
        finally:  # the loop hangs up on a model that repeats itself, and those tokens count too
            if tokens := tuple(token for chunk in chunks for token in chunk.token_ids):
                logprobs = tuple(logprob for chunk in chunks for logprob in chunk.logprobs)
                context = next((chunk.prompt_token_ids for chunk in chunks if chunk.prompt_token_ids), ())
                if not context or len(logprobs) != len(tokens):
                    raise UnavailableError("the engine left out the prompt's ids, or some log-probabilities")
                self.pieces.append(Piece(context, tokens, logprobs))


@dataclass(frozen=True)
class Sampler:
    """One version of the policy, which `model.adapter` names."""

    deployment: RemoteDeployment
    model: ModelInfo
    version: int
    config: RlConfig

    async def episode(self, example: Example, seed: str) -> Episode:
        """It ends at its first failed block, where a user's request would correct itself."""

        async def play(run: Run, pieces: list[Piece]) -> Episode:
            trajectory = Trajectory(Problem(example.question).prompt(prompts.TOOLS))
            while (observation := await advance(run, trajectory)) and observation.passed:
                pass
            if trajectory.rounds[-1].failed:
                return Episode(Rollout(tuple(pieces), 0.0, self.version), trajectory, answered=False)
            attempt = await conclude(run, trajectory)
            verdict = await grade_reply(example, attempt.text, run.grader, run.executor, is_truncated=attempt.cut_off)
            reward = math.nan if verdict.correct is None else float(verdict.correct)
            return Episode(
                Rollout(tuple(pieces), reward, self.version),
                trajectory,
                answered=attempt.answer is not None or verdict.extracted is not None,
                truncated=attempt.cut_off,
                graded=verdict.correct is not None,
            )

        return await self.outlasting_faults(play, seed)

    async def retry(self, failed: Trajectory, seed: str) -> Rollout:
        """The failed round again, through one block. It is rewarded if that runs, whatever the answer would be."""

        async def play(run: Run, pieces: list[Piece]) -> Rollout:
            *earlier, last = failed.rounds
            observation = (await replay(run, Trajectory(failed.messages, earlier), last.action)).observation
            return Rollout(tuple(pieces), float(bool(observation and observation.passed)), self.version)

        return await self.outlasting_faults(play, seed)

    async def outlasting_faults(self, play: Callable[[Run, list[Piece]], Awaitable[_T]], seed: str) -> _T:
        """A rollout that a service failed starts again with the same seed, so an outage never becomes a reward."""
        options = Options(
            attempt_tokens=self.config.attempt_tokens,
            code_rounds=self.config.code_rounds,
            corrections=0,
            temperature=1.0,
            seed=Random(f"{self.config.seed}/{seed}").getrandbits(63),
        )

        async def once() -> _T:
            run = self.deployment.run(self.model, options)
            recorder = _Recorder(run.generator)
            return await play(replace(run, generator=recorder), recorder.pieces)

        patience = AsyncRetrying(
            retry=retry_if_exception_type((UnavailableError, OverloadedError, DeadlineExceededError)),
            wait=wait_exponential(0.25, max=10),
            stop=stop_after_delay(self.config.outage_seconds),
            reraise=True,
        )
        return await patience(once)
