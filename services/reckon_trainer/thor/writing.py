"""TIRGen's job: works through the questions, keeps each outcome as it comes, and writes what the filters leave."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any, Literal

from pydantic import BaseModel

from reckon.errors import ReckonError
from reckon_methods import prompts
from reckon_methods.datasets import Example
from reckon_methods.evaluation.grading import GraderTimeoutError, grade_reply, require_verdict
from reckon_methods.evaluation.runner import run_missing
from reckon_methods.generation import ContextFullError, Generator, ModelInfo, Usage
from reckon_methods.options import Options
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.run_directory import RunDirectory
from reckon_methods.sampling.single import cot
from reckon_methods.storage import fingerprint, write_atomically
from reckon_runtime.deployment import RemoteDeployment
from reckon_runtime.faults import as_faults
from reckon_trainer.progress import Progress
from reckon_trainer.thor.config import TirgenConfig
from reckon_trainer.thor.filters import FILTERS, Filter, balanced, code_of, does_real_work, final_answer
from reckon_trainer.thor.inputs import DATA
from reckon_trainer.thor.tirgen import Draft, write_solution

_MAY_CHANGE = {"limit", "concurrency", "largest_share"}


class Outcome(BaseModel):
    """One question. `dropped_by` is about the last draft."""

    format_version: Literal[1] = 1
    question: str
    answer: str
    drafts: list[Draft]
    dropped_by: Filter | None
    usage: Usage


@dataclass(frozen=True)
class Author:
    deployment: RemoteDeployment
    engine: Generator
    model: ModelInfo

    def run(self, seed: str, **options: Any) -> Run:
        run = self.deployment.run(self.model, Options(seed=Random(seed).getrandbits(31), **options))
        return replace(run, generator=self.engine)


@dataclass(frozen=True)
class Writing:
    config: TirgenConfig
    generator: Author
    refiner: Author

    async def write(self, examples: Sequence[Example], folder: RunDirectory, progress: Progress) -> dict[str, Any]:
        models = {"model": self.generator.model.name, "refiner": self.refiner.model.name}
        marks = {"weights": fingerprint(self.generator.model.fingerprint, self.refiner.model.fingerprint)}
        folder.claim({"writes": "tirgen"} | self.config.model_dump(exclude=_MAY_CHANGE) | models | marks)
        work = {f"questions/{fingerprint(each.question, each.gold)}": partial(self._outcome, each) for each in examples}
        with progress("Writing solutions", len(work)) as advance:
            done = await run_missing(work, Outcome, folder, self.config.concurrency, advance)
        if causes := [cause for cause in done.faults.values() if cause != str(GraderTimeoutError())]:
            raise ReckonError(
                f"{len(causes)} questions are missing, and the same command tries them again: {causes[0]}"
            )
        outcomes = [done.results[key] for key in work if key in done.results]
        passed = [each for each in outcomes if not each.dropped_by]
        indices = balanced(
            [each.drafts[-1].text for each in passed], self.config.largest_share, Random(self.config.seed)
        )
        kept = [passed[index] for index in indices]
        rows = (
            {"format_version": 1, "question": each.question, "answer": each.answer, "solution": each.drafts[-1].text}
            for each in kept
        )
        write_atomically(folder.path / DATA, "".join(f"{json.dumps(row)}\n" for row in rows))
        dropped = Counter(each.dropped_by for each in outcomes) + Counter({"balance": len(passed) - len(kept)})
        usage = sum((each.usage for each in outcomes), Usage())
        return {
            "questions": len(work),
            "kept": len(kept),
            "dropped": {name: dropped[name] for name in FILTERS},
            "truncated": sum(draft.ending == "cut_off" for outcome in outcomes for draft in outcome.drafts),
            "grader_timeouts": len(done.faults),
            "by_calls": dict(sorted(Counter(len(code_of(each.drafts[-1].text)) for each in kept).items())),
            "usage": {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "calls": usage.calls},
        }

    async def _outcome(self, example: Example) -> Outcome:
        drafts: list[Draft] = []
        runs: list[Run] = []
        with as_faults():
            try:
                dropped_by = await self._try(example, drafts, runs)
            except ContextFullError:
                dropped_by = "too_long"
        usage = sum((run.meter.usage for run in runs), Usage())
        return Outcome(
            question=example.question, answer=example.gold, drafts=drafts, dropped_by=dropped_by, usage=usage
        )

    async def _try(self, example: Example, drafts: list[Draft], runs: list[Run]) -> Filter | None:
        config = self.config
        problem = Problem(example.question, examples=(prompts.BRIEF_EXAMPLE,) * config.brief)

        def start(author: Author, name: str, **options: Any) -> Run:
            runs.append(
                author.run(f"{config.seed}/{example.question}/{name}", temperature=config.temperature, **options)
            )
            return runs[-1]

        for number in range(config.attempts):
            generator = start(self.generator, f"generator/{number}", max_tokens=config.attempt_tokens)
            refiner = start(self.refiner, f"refiner/{number}", attempt_tokens=2 * config.step_tokens, corrections=1)
            drafts.append(await write_solution(problem, generator, refiner, config))
            if not (flaw := await self._flaw(drafts[-1], example, generator)):
                break
        else:
            return flaw
        for number in range(config.prose_attempts):
            run = start(self.generator, f"prose/{number}", attempt_tokens=config.attempt_tokens)
            attempt = await cot(problem, run)
            if await _is_correct(example, attempt.text, run, is_truncated=attempt.cut_off):
                return "prose_solves"
        return None

    async def _flaw(self, draft: Draft, example: Example, run: Run) -> Filter | None:
        if draft.ending == "block_failed":
            return "code"
        if final_answer(draft) is None:
            return "format"
        if not await _is_correct(example, draft.text, run, is_truncated=False):
            return "answer"
        return None if does_real_work(draft.text, self.config.real_work) else "code"


async def _is_correct(example: Example, text: str, run: Run, *, is_truncated: bool) -> bool:
    return require_verdict(await grade_reply(example, text, run.grader, run.executor, is_truncated=is_truncated))
