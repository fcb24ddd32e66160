"""Trains `auto` on recorded attempts: first the verifier, then the policy that acts on its beliefs."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from random import Random
from statistics import fmean

from reckon_methods.answers import Grader
from reckon_methods.generation import Usage
from reckon_methods.navigation.baselines import RandomPolicy
from reckon_methods.navigation.draws import MOST_DRAWS, PROSE
from reckon_methods.navigation.loop import TERMINATE
from reckon_methods.navigation.pool import Limits
from reckon_methods.navigation.verifier import MAJORITY
from reckon_methods.options import EFFORTS
from reckon_trainer.navigator.config import Config
from reckon_trainer.navigator.curve import Curve
from reckon_trainer.navigator.learner import Learner, transitions
from reckon_trainer.navigator.replay import Recorded
from reckon_trainer.navigator.verifier import fit_verifier

_INPUT_TOKEN = 0.1  # of an output token: reading is about that much cheaper on a GPU
_VERIFIER_CASES = 4000
# The share of episodes that go without each of: a sandbox, log-probabilities, an ample budget.
_DEPRIVED = 0.15


def attempts_to_record(config: Config) -> dict[str, int]:
    return {block: MOST_DRAWS.get(block, 1) for block in config.blocks if block != TERMINATE}


async def learn_verifier(questions: Sequence[Recorded], config: Config, grader: Grader) -> dict[str, float]:
    random = Random(config.seed)
    policy = RandomPolicy(config.blocks, random)
    pools = [
        await random.choice(questions).replay(policy, MAJORITY, Limits(), grader, random, blind=False)
        for _ in range(_VERIFIER_CASES)
    ]
    return fit_verifier(pools, len(questions))


async def learn(
    questions: Sequence[Recorded],
    weights: Mapping[str, float],
    config: Config,
    grader: Grader,
    advance: Callable[[], None],
) -> tuple[Learner, Curve]:
    """The reward is correctness less the price of the tokens. A price is for as many as one prose attempt takes.

    Correctness is paid as it changes, and not at the end. The sum is the same, but an attempt that leaves the answer
    as it was then earns exactly its cost, where a final mark would bury that cost in noise.
    """
    learner, curve, random = Learner.of(config), Curve(), Random(config.seed)
    prose = [question.draws[PROSE][0].usage for question in questions]
    unit, prose_tokens = max(fmean(map(_cost, prose)), 1), fmean(usage.output_tokens for usage in prose)
    for number in range(config.learning.episodes):
        limits = Limits(
            effort=random.choice(EFFORTS),
            tokens=int(random.uniform(1, 5) * prose_tokens) if random.random() < _DEPRIVED else math.inf,
            runs_code=random.random() >= _DEPRIVED,
        )
        policy, blind = learner.explorer(number, random), random.random() < _DEPRIVED
        episode = await random.choice(questions).replay(policy, weights, limits, grader, random, blind)
        price = config.effort_prices[limits.effort] / unit
        gains = [after - before for before, after in pairwise([*episode.marks, episode.correct])]
        costs = [*(_cost(draw.usage) for draw in episode.pool.draws), 0]
        rewards = [gain - price * cost for gain, cost in zip(gains, costs, strict=True)]
        losses = learner.study(transitions(episode.moves, rewards, config.learning.discount))
        curve.add(episode.correct, episode.output_tokens, losses)
        advance()
    return learner, curve


def _cost(usage: Usage) -> float:
    return usage.output_tokens + _INPUT_TOKEN * usage.input_tokens
