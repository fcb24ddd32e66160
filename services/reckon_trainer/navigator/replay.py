"""Runs `auto` on recorded attempts in place of a model."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from random import Random

from reckon_methods.answers import Grader
from reckon_methods.navigation.draws import Draw
from reckon_methods.navigation.loop import Move, Policy, follow
from reckon_methods.navigation.pool import Limits, Pool
from reckon_methods.steps import Attempt
from reckon_trainer.navigator.log import Recording


@dataclass(frozen=True)
class Replayed:
    pool: Pool
    moves: list[Move]
    correct_attempts: frozenset[Attempt]
    marks: list[bool]
    """Before each move, whether the leading answer was right."""

    @property
    def correct(self) -> bool:
        return self.marks[-1]

    @property
    def output_tokens(self) -> int:
        return sum(draw.usage.output_tokens for draw in self.pool.draws)


class Recorded:
    """One question's attempts."""

    def __init__(self, recordings: list[Recording]) -> None:
        self.question = recordings[0].question
        self.draws: dict[str, list[Draw]] = defaultdict(list)
        for each in sorted(recordings, key=lambda each: each.draw.number):
            self.draws[each.draw.block].append(each.draw)
        # Not their answers: a program has none, and one display answer may stand for both 5 cm and 5 km.
        self._correct_attempts = frozenset(recording.draw.attempt for recording in recordings if recording.correct)

    async def replay(
        self, policy: Policy, weights: Mapping[str, float], limits: Limits, grader: Grader, random: Random, blind: bool
    ) -> Replayed:
        """Sampled attempts come in any order. `blind` hides what a chat-only server and no PRM would not give."""
        orders = {block: [first, *random.sample(rest, len(rest))] for block, (first, *rest) in self.draws.items()}

        async def draw(block: str, number: int) -> Draw:
            drawn = orders[block][number]
            left = limits.tokens - sum(each.usage.output_tokens for each in pool.draws)
            if drawn.usage.output_tokens > left:
                stump = replace(drawn.attempt, answer=None, cut_off=True, forced=False)
                return replace(drawn, attempt=stump, usage=replace(drawn.usage, output_tokens=int(left)))
            return replace(drawn, logprobs=(), score=None) if blind else drawn

        def mark(_: Move) -> None:
            marks.append(bool(pool.draws) and pool.best in self._correct_attempts)

        pool = Pool(self.question, draw, grader, weights, limits)
        marks: list[bool] = []
        return Replayed(pool, await follow(pool, policy, mark), self._correct_attempts, marks)


def by_question(recordings: Iterable[Recording], counts: Mapping[str, int]) -> list[Recorded]:
    """Only the questions that have every attempt in `counts`."""
    groups: dict[str, list[Recording]] = defaultdict(list)
    for each in recordings:
        if each.draw.number < counts.get(each.draw.block, 0):
            groups[each.question].append(each)
    return [Recorded(group) for _, group in sorted(groups.items()) if len(group) == sum(counts.values())]
