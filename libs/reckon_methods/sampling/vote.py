"""Self-consistency that stops as soon as its winner is settled."""

import asyncio

from reckon_methods.concurrency import cancel
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.sampling.single import Strategy
from reckon_methods.sampling.tally import Tally
from reckon_methods.steps import Attempt, Step

SAMPLES = 8


async def vote(problem: Problem, run: Run, draw: Strategy) -> Attempt:
    """Keeps as many samples running as could settle the vote, so that next to none is wasted."""
    max_samples = run.count_samples(SAMPLES)
    tally, forced_tally = Tally(run.grader), Tally(run.grader)
    attempts: dict[int, Attempt] = {}
    running: dict[asyncio.Future[Attempt], Run] = {}
    try:
        while needed := (tally if tally.winner else forced_tally).votes_needed(
            max_samples - len(attempts), run.options.confidence
        ):
            while len(running) < needed and run.meter.left:
                fork = run.fork(len(attempts) + len(running))
                running[asyncio.ensure_future(draw(problem, fork))] = fork
            if not running:
                break
            done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in sorted(done, key=lambda task: running[task].branch):
                fork = running.pop(task)
                attempt = attempts[fork.branch] = task.result()
                await (forced_tally if attempt.forced else tally).add(attempt)
                if winner := tally.winner or forced_tally.winner:
                    run.on_best_attempt(winner)
                if attempt.answer is not None:
                    fork.report(Step("vote", attempt.answer, fork.branch))
    finally:
        await cancel(running)
    # Counted again in the order drawn, so that a tie does not hang on which sample was quicker.
    drawn = [attempts[branch] for branch in sorted(attempts)]
    final_tally = tally if tally.winner else forced_tally
    await final_tally.recount(select_voters(drawn))
    return final_tally.winner or least_cut_off(drawn)


def select_voters(attempts: list[Attempt]) -> list[Attempt]:
    """Return the attempts that have an answer. Forced answers count only where no attempt reached its own."""
    answered = [attempt for attempt in attempts if attempt.answer is not None]
    return [attempt for attempt in answered if not attempt.forced] or answered


def least_cut_off(attempts: list[Attempt]) -> Attempt:
    """What to return when no attempt has an answer: a whole reply, if there is one."""
    return min(attempts, key=lambda attempt: attempt.cut_off)
