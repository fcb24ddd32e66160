"""Puts a data set's questions to some strategies, and grades the answers."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from urllib.parse import quote

from reckon_methods.answers import Grader
from reckon_methods.datasets import Example
from reckon_methods.evaluation.grading import grade_reply
from reckon_methods.evaluation.traces import StoredSolution, Trace
from reckon_methods.execution import Executor
from reckon_methods.run_directory import RunDirectory

# Takes the question, the strategy and a seed.
Solver = Callable[[str, str, int], Awaitable[StoredSolution]]


@dataclass(frozen=True)
class Trial:
    strategy: str
    question: int
    repeat: int

    @property
    def key(self) -> str:
        return f"{quote(self.strategy, safe='@+')}/{self.question:05}-{self.repeat}"


@dataclass(frozen=True)
class Exam:
    examples: Sequence[Example]
    strategies: Sequence[str]
    repeats: int
    seed: int

    @property
    def trials(self) -> list[Trial]:
        """Question by question, so that a run that is stopped has paired results."""
        return [
            Trial(strategy, question, repeat)
            for question in range(len(self.examples))
            for strategy in self.strategies
            for repeat in range(self.repeats)
        ]

    def work(self, solve: Solver, grader: Grader, executor: Executor) -> dict[str, Callable[[], Awaitable[Trace]]]:
        async def sit(trial: Trial) -> Trace:
            example = self.examples[trial.question]
            # The same for every strategy, so that those that draw the same samples share them in the cache.
            seed = Random(f"{self.seed}/{trial.question}/{trial.repeat}").getrandbits(31)
            return await _grade_solution(example, await solve(example.question, trial.strategy, seed), grader, executor)

        return {trial.key: partial(sit, trial) for trial in self.trials}

    async def regrade(self, directory: RunDirectory, grader: Grader, executor: Executor) -> None:
        """Grade again, without the model, stored solutions that have no verdict or one from their display answer."""
        for trial in self.trials:
            example = self.examples[trial.question]
            stored = None if example.tests else directory.load(trial.key, Trace)
            if stored and (stored.is_ungraded or "graded_answer" not in stored.model_fields_set):
                trace = await _grade_solution(example, stored.solution, grader, executor)
                if trace.correct != stored.correct:
                    directory.save(trial.key, trace)


async def _grade_solution(example: Example, solution: StoredSolution, grader: Grader, executor: Executor) -> Trace:
    verdict = await grade_reply(example, solution.text, grader, executor, is_truncated=solution.is_truncated)
    return Trace(
        question=example.question,
        solution=solution,
        line=example.line,
        gold=example.gold,
        correct=verdict.correct,
        graded_answer=verdict.stated,
    )
