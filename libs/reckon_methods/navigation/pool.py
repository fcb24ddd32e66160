"""The path of `auto`: whole attempts, pooled by their answers."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from reckon_methods.answers import Grader
from reckon_methods.navigation import verifier
from reckon_methods.navigation.draws import ATTEMPTS, BRIEF, MOST_DRAWS, PROGRAM, PROSE, Draw
from reckon_methods.navigation.loop import TERMINATE, State
from reckon_methods.navigation.questions import Sort, sort_of
from reckon_methods.navigation.signals import signals
from reckon_methods.options import EFFORTS, Effort
from reckon_methods.sampling.tally import Meanings, Tally
from reckon_methods.sampling.vote import SAMPLES, least_cut_off
from reckon_methods.steps import Attempt

BLOCKS = (*ATTEMPTS, TERMINATE)
_AMPLE_ROOM = 3
# None is a count of tokens or a raw probability of the model's, so they mean the same for any model.
FEATURES: dict[str, tuple[float, float]] = {
    "effort": (0, len(EFFORTS) - 1),
    "attempts": (1, 7),
    "brief_attempts": (0, MOST_DRAWS[BRIEF]),
    "programs": (0, MOST_DRAWS[PROGRAM]),
    "may_code": (0, 1),
    "room": (0, _AMPLE_ROOM),
    "votes": (0, 4),
    "rival_votes": (0, 3),
    "belief": (0, 1),
    "rival_belief": (0, 0.5),
}


@dataclass(frozen=True)
class Limits:
    effort: Effort = "medium"
    attempts: int = SAMPLES
    tokens: float = math.inf
    runs_code: bool = True


class Pool:
    def __init__(
        self,
        question: str,
        draw: Callable[[str, int], Awaitable[Draw]],
        grader: Grader,
        weights: Mapping[str, float],
        limits: Limits,
        on_best_attempt: Callable[[Attempt], None] = lambda attempt: None,
    ) -> None:
        self._on_best_attempt = on_best_attempt
        self._question, self._draw, self._weights, self._limits = question, draw, weights, limits
        self._meanings = Meanings(grader)
        self._counts: Counter[str] = Counter()
        self._sort = Sort.OPEN
        self._forced = Tally(grader)
        self._ranked: list[tuple[float, list[Draw]]] = []
        self.draws: list[Draw] = []
        self.answers: list[list[Draw]] = []
        self.signals: list[list[verifier.Signals]] = []

    def allowed(self, blocks: Sequence[str]) -> tuple[str, ...]:
        """It begins as `cot` does, and ends there if the question has no answer that attempts could agree on."""
        if not self.draws:
            return (PROSE,)
        if self._room <= 0 or (self._sort is Sort.OPEN and not self._all_truncated):
            return (TERMINATE,)
        left = (block for block in blocks if self._counts[block] < MOST_DRAWS.get(block, 1))
        allowed = tuple(block for block in left if block != PROGRAM or self._may_code)
        if _is_truncated(self.draws[-1]) and not self.answers:
            return tuple(block for block in allowed if block != TERMINATE) or (TERMINATE,)
        return allowed

    async def assess(self) -> State:
        none: tuple[float, list[Draw]] = 0.0, []
        (belief, answer), (rival_belief, rival), *_ = [*self._ranked, none, none]
        return {
            "effort": EFFORTS.index(self._limits.effort),
            "attempts": len(self.draws),
            "brief_attempts": self._counts[BRIEF],
            "programs": self._counts[PROGRAM],
            "may_code": float(self._may_code),
            "room": min(self._room, _AMPLE_ROOM),
            "votes": len(answer),
            "rival_votes": len(rival),
            "belief": belief,
            "rival_belief": rival_belief,
        }

    async def take(self, block: str) -> None:
        if block == TERMINATE:
            return
        drawn = await self._draw(block, self._counts[block])
        self._counts[block] += 1
        if self._all_truncated:  # the first complete attempt decides
            self._sort = sort_of(drawn.attempt)
        self.draws.append(drawn)
        if drawn.attempt.forced:
            await self._forced.add(drawn.attempt)
        elif drawn.attempt.answer is not None:
            index = await self._meanings.number(drawn.attempt)
            if index == len(self.answers):
                self.answers.append([])
                self.signals.append([])
            self.answers[index].append(drawn)
            self.signals[index].append(signals(self._question, drawn))
            pairs = zip(verifier.beliefs(self.signals, self._weights), self.answers, strict=True)
            self._ranked = sorted(pairs, key=lambda pair: -pair[0])  # a tie goes to the answer that came first
        if self.best.answer is not None:
            self._on_best_attempt(self.best)

    @property
    def best(self) -> Attempt:
        """An attempt with the likeliest answer, in prose if there is one, since that explains itself."""
        if not self.answers:
            return self._forced.winner or least_cut_off([draw.attempt for draw in self.draws])
        return min(self._ranked[0][1], key=lambda draw: draw.block == PROGRAM).attempt

    @property
    def _all_truncated(self) -> bool:
        return all(map(_is_truncated, self.draws))

    @property
    def _may_code(self) -> bool:
        return self._limits.runs_code and self._sort is Sort.COMPUTED

    @property
    def _room(self) -> float:
        """How many more attempts the limits allow, if each is as long as those so far."""
        spent = sum(draw.usage.output_tokens for draw in self.draws)
        affordable = (self._limits.tokens - spent) / max(spent / len(self.draws), 1)
        return min(affordable, self._limits.attempts - len(self.draws))


def _is_truncated(draw: Draw) -> bool:
    return draw.attempt.cut_off or draw.attempt.forced
