"""Compares a policy for `auto` with random and fixed ones, on recorded questions that it did not learn from."""

from collections.abc import Mapping, Sequence
from itertools import product
from random import Random
from statistics import fmean
from typing import Any

from reckon_methods.answers import Grader
from reckon_methods.evaluation.statistics import wilson
from reckon_methods.navigation.baselines import FixedPolicy, RandomPolicy
from reckon_methods.navigation.draws import PROSE
from reckon_methods.navigation.loop import Policy
from reckon_methods.navigation.pool import Limits
from reckon_methods.navigation.verifier import MAJORITY
from reckon_methods.options import EFFORTS, Effort
from reckon_trainer.navigator.replay import Recorded

_ORDERS = 4


async def compare(
    policy: Policy,
    weights: Mapping[str, float],
    training: Sequence[Recorded],
    held_out: Sequence[Recorded],
    grader: Grader,
) -> dict[str, dict[str, Any]]:
    blocks = policy.blocks
    rows: dict[str, dict[str, Any]] = {
        effort: await measure(policy, weights, held_out, grader, effort) for effort in EFFORTS
    }
    rows["random"] = await measure(RandomPolicy(blocks, Random(0)), MAJORITY, held_out, grader)
    rows[PROSE] = await measure(FixedPolicy(blocks, [PROSE]), MAJORITY, held_out, grader)
    spent = (await measure(policy, weights, training, grader))["output_tokens"]
    fixed = await best_fixed(blocks, MAJORITY, training, spent, grader)
    name = "+".join(fixed.sequence)
    rows[name] = await measure(fixed, MAJORITY, held_out, grader)
    rows[f"{name}, with the verifier"] = await measure(fixed, weights, held_out, grader)
    return rows


async def measure(
    policy: Policy,
    weights: Mapping[str, float],
    questions: Sequence[Recorded],
    grader: Grader,
    effort: Effort = "medium",
) -> dict[str, Any]:
    """Each question's sampled attempts are replayed in several orders."""
    random = Random(0)
    episodes = [
        await question.replay(policy, weights, Limits(effort), grader, random, blind=False)
        for question in questions
        for _ in range(_ORDERS)
    ]
    accuracy = fmean(episode.correct for episode in episodes)
    return {
        "accuracy": accuracy,
        "interval": wilson(accuracy, len(questions)),
        "output_tokens": fmean(episode.output_tokens for episode in episodes),
    }


async def best_fixed(
    blocks: Sequence[str], weights: Mapping[str, float], questions: Sequence[Recorded], tokens: float, grader: Grader
) -> FixedPolicy:
    """The most accurate sequence that spends about `tokens`, or fewer."""
    later = {block: len(draws) for block, draws in questions[0].draws.items() if block != PROSE}
    cost = {
        block: fmean(draw.usage.output_tokens for question in questions for draw in question.draws[block])
        for block in (PROSE, *later)
    }
    ranked = []
    for counts in product(*(range(most + 1) for most in later.values())):
        sequence = [PROSE, *(block for block, count in zip(later, counts, strict=True) for _ in range(count))]
        # A fixed sequence cannot spend just any amount, so it may go over by half of its cheapest block.
        if not any(counts) or sum(map(cost.__getitem__, sequence)) <= tokens + min(cost.values()) / 2:
            policy = FixedPolicy(blocks, sequence)
            ranked.append(((await measure(policy, weights, questions, grader))["accuracy"], policy))
    return max(ranked, key=lambda pair: pair[0])[1]
