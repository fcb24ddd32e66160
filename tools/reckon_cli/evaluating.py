"""Runs an evaluation through the SDK, with a progress bar, and prints its tables."""

import shlex
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, astuple, dataclass, replace
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from reckon import AsyncClient, Model, errors
from reckon_cli import output, services, solving
from reckon_cli.flags import How
from reckon_cli.local_files import with_cache
from reckon_cli.model_watch import probe_served_model, watch_model
from reckon_methods.answers import Grader
from reckon_methods.datasets import Example, LabelledSolution, shown_name
from reckon_methods.evaluation.questions import Exam
from reckon_methods.evaluation.report import write_report
from reckon_methods.evaluation.runner import Outcome, run_missing
from reckon_methods.evaluation.step_labels import summarise_scores
from reckon_methods.evaluation.summary import summarise
from reckon_methods.evaluation.tables import Table, score_tables, strategy_tables
from reckon_methods.evaluation.traces import ScoredSolution, StoredSolution, Trace
from reckon_methods.execution import Execution
from reckon_methods.options import SAMPLING_TEMPERATURE
from reckon_methods.run_directory import RunDirectory
from reckon_methods.scoring import JUDGE
from reckon_methods.storage import fingerprint
from reckon_methods.strategies import read_label
from reckon_runtime.faults import as_faults
from reckon_runtime.settings import Settings

_Result = TypeVar("_Result", bound=BaseModel)
_TRIALS_THAT_REPAY_A_WARM_UP = 20
_PRM_ADDRESS = {"prm_base_url"}
_LIMITS, _PRM = "the sandbox's limits", "the default PRM"


@dataclass(frozen=True)
class Job:
    data: str
    folder: RunDirectory
    limit: int | None
    concurrency: int
    settings: Settings
    as_json: bool

    def claim(self, settings: dict[str, Any], content: object, parts: dict[str, str]) -> None:
        # Two servers may give one name to different PRMs.
        local = {} if self.settings.server else self.settings.model_dump(include=_PRM_ADDRESS, exclude_defaults=True)
        self.folder.claim(settings | local | {"data_fingerprint": fingerprint(content)}, parts)

    @property
    def cached_settings(self) -> Settings:
        return with_cache(self.settings, self.folder.path)


@dataclass(frozen=True)
class _Sandbox:
    client: AsyncClient

    async def execute(self, code: str, timeout: float | None = None) -> Execution:
        with as_faults():
            return Execution(**asdict(await self.client.execute(code, timeout=timeout)))


async def evaluate_strategies(job: Job, examples: list[Example], strategies: list[str], repeats: int, how: How) -> None:
    exam = Exam(examples[: job.limit], strategies, repeats, how.seed or 0)
    options = solving.solve_options(how, job.settings) | {"seed": exam.seed}
    if repeats > 1 and how.temperature is None:  # greedy repeats would all be the same
        options["temperature"] = SAMPLING_TEMPERATURE
    requests = {label: options | read_label(label) for label in strategies}
    needed = solving.services_for(requests.values())
    needed |= {"sandbox"} if any(example.tests for example in exam.examples) else set()
    cold = {"sandbox_warm": False} if len(exam.trials) < _TRIALS_THAT_REPAY_A_WARM_UP else {}
    async with services.connect(job.cached_settings.model_copy(update=cold), needed) as client:

        async def solve(question: str, label: str, seed: int) -> StoredSolution:
            seeded: dict[str, Any] = requests[label] | {"seed": seed}
            with as_faults():
                solution = await client.solve(question, **seeded)
            return StoredSolution(**asdict(solution))

        content = [(example.question, example.gold, example.tests and astuple(example.tests)) for example in examples]
        model = await client.describe(job.settings.model, how.adapter)
        for request in requests.values():  # a promotion must not change the weights halfway
            request["adapter"] = model.adapter or "none"
        settings = options | _about(model)
        shown_examples = settings.pop("examples", None)
        settings["examples_fingerprint"] = shown_examples and fingerprint(shown_examples)
        parts = await _pin_policies(client, requests) | await _helpers(job, client, needed)
        async with watch_model(job.folder, partial(probe_served_model, client, model.name, model.adapter)):
            job.claim(settings, content, parts)
            with Grader() as grader:
                await exam.regrade(job.folder, grader, _Sandbox(client))
                outcome = await _run(job, exam.work(solve, grader, _Sandbox(client)), Trace)
    summary = _heading(job, settings, outcome) | summarise(exam, outcome, settings)
    tables = strategy_tables(summary)
    write_report(job.folder.path, summary, tables, exam, outcome.results)
    _finish(job, summary, tables)


async def evaluate_prm(job: Job, solutions: list[LabelledSolution], threshold: float) -> None:
    needed = services.for_scoring(job.settings)
    judged = "generation" in needed
    async with services.connect(job.cached_settings, needed | ({"reasoner"} if judged else set())) as client:

        async def score(solution: LabelledSolution) -> ScoredSolution:
            with as_faults():
                scores = await client.score(
                    solution.question, solution.steps, prm=job.settings.prm, model=job.settings.model
                )
            return ScoredSolution(line=solution.line, first_error=solution.first_error, **asdict(scores))

        settings = {"prm": job.settings.prm} | (_about(await client.describe(job.settings.model)) if judged else {})
        content = [(solution.question, solution.steps, solution.first_error) for solution in solutions]
        work = {f"scores/{index:05}": partial(score, each) for index, each in enumerate(solutions[: job.limit])}
        probe_judge = partial(probe_served_model, client, job.settings.model or "")
        async with watch_model(job.folder, probe_judge) if judged else nullcontext():
            job.claim(settings, content, await _helpers(job, client, needed))
            outcome = await _run(job, work, ScoredSolution)
    summary = _heading(job, settings, outcome) | summarise_scores(list(outcome.results.values()), threshold)
    tables = score_tables(summary)
    write_report(job.folder.path, summary, tables)
    _finish(job, summary, tables)


async def _pin_policies(client: AsyncClient, requests: dict[str, dict[str, Any]]) -> dict[str, str]:
    """Holds each request to its policy's present version. Gives what must not change while the run is resumed."""
    parts = {}
    for label, request in requests.items():
        found = await client.describe(request["model"], strategy=request["strategy"], policy=request["policy"])
        request["policy"] = found.policy or request["policy"]
        parts[f"the policy, prompts or release of {label}"] = found.strategy_fingerprint
    return parts


async def _helpers(job: Job, client: AsyncClient, needed: set[str]) -> dict[str, str]:
    """What the results depend on in the sandbox and the PRM, wherever those run. A deployment may lack either."""
    parts = {}
    if "sandbox" in needed:
        parts[_LIMITS] = "none"
        with suppress(errors.UnsupportedError):
            parts[_LIMITS] = fingerprint(astuple(replace(await client.describe_sandbox(), walls=())))
    if "prm" in needed and not job.settings.prm:
        parts[_PRM] = JUDGE
        with suppress(errors.UnsupportedError):
            parts[_PRM] = await client.default_prm()
    return parts


def _about(model: Model) -> dict[str, Any]:
    return {
        "model": model.name,
        "engine": model.engine,
        "precision": model.precision,
        "model_fingerprint": model.fingerprint,
    }


async def _run(job: Job, work: Mapping[str, Callable[[], Awaitable[_Result]]], kind: type[_Result]) -> Outcome[_Result]:
    with output.progress("Evaluating", len(work)) as advance:
        return await run_missing(work, kind, job.folder, job.concurrency, advance)


def _heading(job: Job, settings: dict[str, Any], outcome: Outcome[Any]) -> dict[str, Any]:
    return {
        "data": shown_name(job.data),
        "settings": settings,
        "faults": dict(Counter(outcome.faults.values()).most_common()),
    }


def _finish(job: Job, summary: dict[str, Any], tables: Sequence[Table]) -> None:
    if job.as_json:
        output.print_json(summary)
    else:
        output.print_tables(tables)
        for note in summary.get("notes", ()):
            print(note)
        print(f"Report: {job.folder.path / 'report.html'}")
        if "strategies" in summary:
            print(f"To see the steps: reckon view {shlex.quote(str(job.folder.path))}")
    if faults := summary["faults"]:
        raise errors.ReckonError(
            f"{sum(faults.values())} results are missing, and the same command tries them again: {next(iter(faults))}"
        )
