"""`navigate` and `auto`: one loop, on two kinds of path."""

from collections.abc import Mapping
from dataclasses import replace

from reckon_methods.concurrency import gather
from reckon_methods.errors import InputError
from reckon_methods.navigation.baselines import FixedPolicy, baseline
from reckon_methods.navigation.chain import Chain
from reckon_methods.navigation.deployment import Deployment, TrainedPolicy
from reckon_methods.navigation.draws import PROSE, Draw, draw
from reckon_methods.navigation.loop import Move, Policy, follow
from reckon_methods.navigation.pool import Limits, Pool
from reckon_methods.navigation.spaces import SPACES
from reckon_methods.navigation.verifier import MAJORITY
from reckon_methods.options import Options
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.sampling.vote import SAMPLES
from reckon_methods.scoring import JUDGE
from reckon_methods.steps import Attempt, Step


async def navigate(problem: Problem, run: Run) -> Attempt:
    policy, _ = await _policy("navigate", run)
    chain = Chain(problem, run)
    await follow(chain, policy, lambda move: run.report(_step(move)))
    return chain.attempt


async def auto(problem: Problem, run: Run) -> Attempt:
    policy, weights = await _policy("auto", run)
    runs_code, scored = await gather([run.deployment.runs_code(), uses_prm(run.options, run.deployment)])

    async def attempt(block: str, number: int) -> Draw:
        branch = replace(run, branch=len(pool.draws))
        drawn = await draw(problem, branch, block, number, scored=scored)
        if drawn.attempt.answer is not None:
            branch.report(Step("vote", drawn.attempt.answer))
        return drawn

    limits = Limits(run.options.effort, run.count_samples(SAMPLES), run.meter.left, runs_code)
    pool = Pool(problem.question, attempt, run.grader, weights, limits, run.on_best_attempt)
    await follow(pool, policy, lambda move: replace(run, branch=len(pool.draws)).report(_step(move)))
    return pool.best


async def uses_prm(options: Options, deployment: Deployment) -> bool:
    return options.prm != JUDGE if options.prm else await deployment.has_prm()


def built_in_policy(strategy: str, options: Options) -> Policy | None:
    policy = baseline(options.policy, SPACES[strategy].blocks, options.seed)
    if strategy == "auto" and isinstance(policy, FixedPolicy) and policy.sequence[0] != PROSE:
        raise InputError(f"auto always begins with {PROSE}, so a fixed policy for it must too")
    return policy


async def trained_policy(strategy: str, options: Options, deployment: Deployment) -> TrainedPolicy:
    """Refuses one that does not fit, before any token is spent."""
    policy = await deployment.policy(options.policy or strategy)
    check_fit(strategy, policy)
    return policy


def check_fit(strategy: str, policy: TrainedPolicy) -> None:
    space = SPACES[strategy]
    if policy.strategy != strategy:
        raise InputError(f"the policy {policy.name} was trained for {policy.strategy}, not for {strategy}")
    mismatches = {
        "features that Reckon does not measure": set(policy.features) - set(space.features),
        "blocks that Reckon does not have": set(policy.chooser.blocks) - set(space.blocks),
        "signals that Reckon does not measure": set(policy.verifier) - set(space.signals),
        "no block named": set(space.essential) - set(policy.chooser.blocks),
    }
    for what, names in mismatches.items():
        if names:
            raise InputError(
                f"the policy {policy.name} does not fit {strategy}; it has {what}: {', '.join(sorted(names))}"
            )


async def _policy(strategy: str, run: Run) -> tuple[Policy, Mapping[str, float]]:
    """With the weights that choose among answers. A policy that has learned nothing takes the majority's."""
    if policy := built_in_policy(strategy, run.options):
        return policy, MAJORITY
    trained = await trained_policy(strategy, run.options, run.deployment)
    return trained.chooser, trained.verifier


def _step(move: Move) -> Step:
    return Step("choice", move.block, outcome="forced" if move.forced else "", state=move.state, values=move.values)
