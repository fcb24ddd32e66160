"""Draws several attempts and keeps the best."""

import asyncio
import re
from dataclasses import replace

from reckon_methods.concurrency import gather
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.sampling.single import Strategy
from reckon_methods.sampling.tally import Tally
from reckon_methods.sampling.vote import SAMPLES, least_cut_off, select_voters
from reckon_methods.steps import Attempt, Step

_MOST_STEPS = 32


async def best_of(problem: Problem, run: Run, draw: Strategy) -> Attempt:
    """Ranks by the PRM's score of the weakest step or, for tool attempts, by THOR's share of passing blocks."""
    branches = [run.fork(branch) for branch in range(run.count_samples(SAMPLES))]
    by_passes = run.options.sample_with == "tools" and not run.options.prm
    for_scores = 0 if by_passes else min(run.meter.left / 4, _MOST_STEPS * run.tokens_a_score)
    tally, tally_lock = Tally(run.grader), asyncio.Lock()

    async def draw_and_count(branch: Run) -> Attempt:
        attempt = await draw(problem, branch)
        async with tally_lock:
            await tally.add(attempt)
        if tally.winner:
            run.on_best_attempt(tally.winner)
        return attempt

    with run.meter.setting_aside(int(for_scores)):
        attempts = await gather(map(draw_and_count, branches))
    voters = select_voters(attempts)
    answered = [(branch, attempt) for branch, attempt in zip(branches, attempts, strict=True) if attempt in voters]
    if not answered:
        return least_cut_off(attempts)
    scores = await gather(_score(problem, branch, attempt, by_passes) for branch, attempt in answered)
    ranked = zip(scores, (attempt for _, attempt in answered), strict=True)
    return max(ranked, key=lambda pair: (pair[0], tally.support(pair[1])))[1]


def split_steps(text: str) -> list[str]:
    """Paragraphs, or lines where there is only one. Neighbours are joined to bound what scoring costs."""
    steps = re.split(r"\n[ \t]*\n", text.strip())
    steps = [step.strip() for step in (steps if len(steps) > 1 else text.splitlines()) if step.strip()]
    size = -(-len(steps) // _MOST_STEPS) or 1
    return ["\n".join(steps[start : start + size]) for start in range(0, len(steps), size)]


def pass_rate(attempt: Attempt) -> float:
    """An attempt with no code has nothing to vouch for it, so it ranks below one whose blocks all ran."""
    blocks = attempt.blocks_passed + attempt.blocks_failed
    return attempt.blocks_passed / blocks if blocks else 0.0


async def _score(problem: Problem, run: Run, attempt: Attempt, by_passes: bool) -> float:
    """Attempts that could not be scored rank last."""
    if by_passes:
        step = Step("score", "", score=pass_rate(attempt))
    else:
        step = await run.score(problem.question, split_steps(attempt.text))
    run.report(replace(step, text=attempt.answer or ""))
    return -1.0 if step.score is None else step.score
