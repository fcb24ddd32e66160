from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reckon_methods.navigation.loop import Move, follow
from reckon_trainer.navigator.config import Learning
from reckon_trainer.navigator.learner import Learner, transitions
from reckon_trainer.navigator.rlot import rewards

BLOCKS = ("mend", "walk", "terminate")
FEATURES = {"distance": (0, 2), "broken": (0, 1)}


class Errand:
    """Terminating pays 1 at the goal, if nothing is broken. Walking while broken gets nowhere, and may break things."""

    def __init__(self, random):
        self.random, self.rewards = random, []
        self.distance, self.broken = random.randint(0, 2), random.random() < 0.5

    def allowed(self, blocks):
        return blocks if len(self.rewards) < 8 else ("terminate",)

    async def assess(self):
        return {"distance": self.distance, "broken": self.broken}

    async def take(self, block):
        if block == "terminate":  # giving up early pays a little, which tempts a learner that looks one move ahead
            self.rewards.append(0.2 if self.distance or self.broken else 1.0)
            return
        self.rewards.append(0.0)
        if block == "mend":
            self.broken = False
        elif not self.broken:
            self.distance, self.broken = max(self.distance - 1, 0), self.random.random() < 0.3


@pytest.mark.parametrize("seed", range(5))
async def test_it_finds_the_best_policy(seed):
    learning = Learning(episodes=300, updates=700, rate=0.01, batch=64, discount=0.9, least_epsilon=0.2)
    learner, random = Learner(FEATURES, BLOCKS, learning, seed), Random(seed)
    for number in range(learning.episodes):
        errand = Errand(random)
        moves = await follow(errand, learner.explorer(number, random))
        learner.study(transitions(moves, errand.rewards, learning.discount))
    for distance in range(3):
        for broken in (0, 1):
            move = await learner.policy.choose({"distance": distance, "broken": broken}, BLOCKS)
            assert move.block == ("mend" if broken else "walk" if distance else "terminate")
    last_step = await learner.policy.choose({"distance": 1, "broken": 0}, BLOCKS)
    assert last_step.values["walk"] == pytest.approx(0.9 * (0.7 + 0.3 * 0.9), abs=0.06)


@given(st.lists(st.none() | st.floats(0, 1), max_size=5), st.booleans(), st.floats(0, 1), st.floats(0.5, 1))
def test_no_run_of_steps_earns_anything_but_the_answer(scores, correct, usual, discount):
    earned = rewards(scores, correct, usual, discount)
    total = sum(reward * discount**delay for delay, reward in enumerate(earned))
    assert total == pytest.approx(correct * discount ** len(scores), abs=1e-9)


def test_a_better_step_earns_more():
    assert rewards([0.9], False, 0.5, 0.9)[0] > 0 > rewards([0.1], False, 0.5, 0.9)[0]


def test_a_forced_move_is_no_transition_and_its_reward_is_kept():
    free = ("reason", "terminate")
    moves = [Move("prose", ("prose",)), Move("reason", free), Move("reason", free), Move("terminate", ("terminate",))]
    first, second = transitions(moves, [-5, 0.1, 0.2, 1], 0.5)
    assert (first.move, first.reward, first.following) == (moves[1], 0.1, moves[2])
    assert (second.reward, second.following) == (0.7, None)
    assert transitions([moves[0], moves[3]], [0, 1], 0.5) == []
