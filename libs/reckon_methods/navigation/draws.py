"""The blocks of `auto`. Each is a whole attempt that sees no other, so it can be recorded once and replayed."""

from dataclasses import dataclass, replace
from functools import partial

from reckon_methods import prompts
from reckon_methods.generation import ContextFullError, Usage
from reckon_methods.navigation import blocks
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.sampling.best_of import split_steps
from reckon_methods.sampling.single import Strategy, cot
from reckon_methods.steps import Attempt
from reckon_methods.tools.program import program

PROSE = "prose"
BRIEF = "brief"
PROGRAM = "program"
# How often a block may run for one question, where that is more than once.
MOST_DRAWS = {BRIEF: 3, PROGRAM: 3}


@dataclass(frozen=True)
class Draw:
    """An attempt, and what is known of it without asking the model."""

    block: str
    number: int
    attempt: Attempt
    usage: Usage
    logprobs: tuple[float, ...] = ()
    score: float | None = None


async def _brief(problem: Problem, run: Run) -> Attempt:
    return await cot(replace(problem, examples=problem.examples or (prompts.BRIEF_EXAMPLE,)), run)


async def _through_rlot(names: tuple[str, ...], problem: Problem, run: Run) -> Attempt:
    working = blocks.Working.on(problem)
    for name in names:
        working = await blocks.STEP_BLOCKS[name](working, run)
    return await blocks.finish(working, run)


ATTEMPTS: dict[str, Strategy] = {
    PROSE: cot,
    BRIEF: _brief,
    PROGRAM: program,
    "decompose": partial(_through_rlot, ("decompose",)),
    "debate": partial(_through_rlot, ("debate",)),
    "refine": partial(_through_rlot, ("reason", "refine")),
}


async def draw(problem: Problem, run: Run, block: str, number: int, *, scored: bool) -> Draw:
    """A block's first attempt is greedy, and the others are sampled. No other may be running on the same meter."""
    logprobs: list[float] = []
    run = replace(run.fork(run.branch), sampling=number > 0, seeds=f"{block}/{number}", logprobs=logprobs)
    before = run.meter.usage
    try:
        attempt = await ATTEMPTS[block](problem, run)
    except ContextFullError:
        if block == PROSE:
            raise
        attempt = Attempt("", None, cut_off=True)  # the question fits, but not with this block's longer prompt
    score = None
    if scored and attempt.answer:
        step = await run.score(problem.question, split_steps(attempt.text))
        run.report(replace(step, text=attempt.answer))
        score = step.score
    return Draw(block, number, attempt, run.meter.usage - before, tuple(logprobs), score)
