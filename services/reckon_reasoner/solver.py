"""Runs one request's strategy, whichever door it came in by."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from prometheus_client import Counter

from reckon_methods.generation import ModelInfo, Usage
from reckon_methods.run import Run
from reckon_methods.sampling.single import stopped
from reckon_methods.steps import Attempt, Step
from reckon_methods.strategies import STRATEGIES
from reckon_reasoner.requests import Job
from reckon_runtime.call import current_call
from reckon_runtime.deployment import RemoteDeployment

# The time that is left to cancel the model's calls and deliver the reply.
_DEADLINE_MARGIN_FRACTION = 0.1
_MAX_DEADLINE_MARGIN_SECONDS = 2.0

_SOLUTIONS = Counter("reckon_solutions", "Finished requests.", ["strategy", "status"])
_TOKENS = Counter("reckon_tokens", "Tokens spent, on unfinished requests too.", ["strategy", "direction"])
_MODEL_CALLS = Counter("reckon_model_calls", "Calls to the model.", ["strategy"])
_CHOICES = Counter("reckon_navigator_blocks", "Reasoning blocks that ran.", ["strategy", "block"])
_BLOCKS = Counter("reckon_code_blocks", "Blocks run; a discarded one was self-corrected.", ["outcome", "discarded"])


@dataclass(frozen=True)
class Solved:
    attempt: Attempt
    status: str
    model: ModelInfo
    usage: Usage
    seconds: float


async def solve(job: Job, deployment: RemoteDeployment, listener: Callable[[Step], None]) -> Solved:
    started = time.monotonic()

    def report(step: Step) -> None:
        if step.kind == "output":
            _BLOCKS.labels(step.outcome, str(step.discarded).lower()).inc()
        if step.kind == "choice":
            _CHOICES.labels(job.strategy, step.text).inc()
        listener(step)

    model = await deployment.generator.describe(job.model, job.options.adapter)
    run = deployment.run(model, job.options, report)
    meter = run.meter
    try:
        attempt = stopped(await _run_until_deadline(job, run), job.options.stop)
    finally:
        _TOKENS.labels(job.strategy, "input").inc(meter.usage.input_tokens)
        _TOKENS.labels(job.strategy, "output").inc(meter.usage.output_tokens)
        _MODEL_CALLS.labels(job.strategy).inc(meter.usage.calls)
    if attempt.answer is not None:
        report(Step("answer", attempt.answer, outcome="forced" if attempt.forced else ""))
    status = "answered" if attempt.answer is not None else "budget_exhausted" if attempt.cut_off else "no_answer"
    _SOLUTIONS.labels(job.strategy, status).inc()
    return Solved(attempt, status, model, meter.usage, time.monotonic() - started)


async def _run_until_deadline(job: Job, run: Run) -> Attempt:
    """Run the strategy. Once it has an answer, stop it just before the call's deadline and return its best so far."""
    call = current_call.get(None)
    margin_seconds = min(call.seconds_left * _DEADLINE_MARGIN_FRACTION, _MAX_DEADLINE_MARGIN_SECONDS) if call else 0
    best_attempts: list[Attempt] = []

    def record_best_attempt(attempt: Attempt) -> None:
        best_attempts.append(attempt)
        if call and timeout.when() is None:
            timeout.reschedule(asyncio.get_running_loop().time() + call.seconds_left - margin_seconds)

    try:
        async with asyncio.timeout(None) as timeout:
            return await STRATEGIES[job.strategy](job.problem, replace(run, on_best_attempt=record_best_attempt))
    except TimeoutError:
        if not timeout.expired():
            raise
        return best_attempts[-1]
