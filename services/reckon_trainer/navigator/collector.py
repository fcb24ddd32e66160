"""Collects training data through the services, and keeps each piece as soon as it is finished."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import TypeVar

from pydantic import BaseModel

from reckon.errors import ReckonError
from reckon_methods.datasets import Example
from reckon_methods.evaluation.grading import GraderTimeoutError, grade_reply, require_verdict
from reckon_methods.evaluation.runner import FaultError, run_missing
from reckon_methods.generation import ModelInfo
from reckon_methods.navigation.chain import Chain
from reckon_methods.navigation.draws import draw
from reckon_methods.navigation.loop import Policy, follow
from reckon_methods.options import Options
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.run_directory import RunDirectory
from reckon_methods.steps import Attempt
from reckon_methods.storage import fingerprint
from reckon_runtime.deployment import RemoteDeployment
from reckon_runtime.faults import as_faults
from reckon_trainer.navigator.log import Episode, Recording
from reckon_trainer.progress import Progress

_Result = TypeVar("_Result", bound=BaseModel)


@dataclass(frozen=True)
class Collector:
    deployment: RemoteDeployment
    model: ModelInfo
    options: Options
    folder: RunDirectory
    concurrency: int
    progress: Progress
    ungraded_keys: set[str] = field(default_factory=set)
    """The results that were left out after a grader timeout."""

    async def recordings(self, examples: Sequence[Example], counts: Mapping[str, int], scored: bool) -> list[Recording]:
        async def record(example: Example, block: str, number: int) -> Recording:
            run = self._run(example)
            drawn = await draw(Problem(example.question), run, block, number, scored=scored)
            return Recording(question=example.question, draw=drawn, correct=await _grade(example, drawn.attempt, run))

        work = {
            f"attempts/{fingerprint(example.question)[:16]}-{block}-{number}": partial(record, example, block, number)
            for example in examples
            for block, count in counts.items()
            for number in range(count)
        }
        return await self.gather("Recording attempts", work, Recording)

    async def episode(self, example: Example, policy: Policy) -> Episode:
        run = self._run(example)
        chain = Chain(Problem(example.question), run)
        moves = await follow(chain, policy)
        usage = run.meter.usage
        return Episode(
            question=example.question,
            moves=moves,
            scores=await _step_scores(example.question, chain.working.steps, run),
            text=chain.attempt.text,
            correct=await _grade(example, chain.attempt, run),
            usage=usage,
            truncated=chain.attempt.cut_off,
            forced=chain.attempt.forced,
        )

    async def gather(
        self, title: str, work: Mapping[str, Callable[[], Awaitable[_Result]]], kind: type[_Result]
    ) -> list[_Result]:
        """Run `work`, leaving out what the model cannot take or the grader cannot decide. Other faults stop it."""
        unfit: set[str] = set()

        async def guarded(key: str) -> _Result:
            try:
                with as_faults():
                    return await work[key]()
            except FaultError as fault:
                if isinstance(fault, GraderTimeoutError):
                    self.ungraded_keys.add(key)
                unfit.update([key] * fault.about_this_row)
                raise

        with self.progress(title, len(work)) as advance:
            pieces = {key: partial(guarded, key) for key in work}
            outcome = await run_missing(pieces, kind, self.folder, self.concurrency, advance)
        causes = [cause for key, cause in outcome.faults.items() if key not in unfit or not outcome.results]
        if causes:
            raise ReckonError(f"{len(causes)} pieces are missing, and the same command tries them again: {causes[0]}")
        return [outcome.results[key] for key in work if key in outcome.results]

    def _run(self, example: Example) -> Run:
        seed = Random(f"{self.options.seed}/{example.question}").getrandbits(31)
        return self.deployment.run(self.model, self.options.model_copy(update={"seed": seed}))


async def _grade(example: Example, attempt: Attempt, run: Run) -> bool:
    verdict = await grade_reply(example, attempt.text, run.grader, run.executor, is_truncated=attempt.cut_off)
    return require_verdict(verdict)


async def _step_scores(question: str, steps: Sequence[str], run: Run) -> list[float | None]:
    scores: list[float | None] = []
    for count, step in enumerate(steps, 1):
        written = list(filter(None, steps[:count]))
        scores.append((await run.score(question, written, len(written) - 1)).score if step else None)
    return scores
