"""Scores steps by asking the generator whether each is correct."""

import asyncio
import math
import string
from collections.abc import Mapping, Sequence
from contextlib import aclosing

from reckon.errors import UnavailableError
from reckon_methods.concurrency import gather
from reckon_methods.generation import GenerationRequest, Generator, Usage
from reckon_methods.scoring import JUDGE_TOKENS_A_STEP, Scores
from reckon_prm.prompts import judge_last_step
from reckon_runtime.service import FAN_OUT

_VERDICTS = {"yes": 1.0, "no": 0.0}
# Some servers report a token as its vocabulary spells it, with a mark for the leading space.
_AROUND_A_WORD = string.whitespace + string.punctuation + "▁Ġ"


class Judge:
    def __init__(self, generator: Generator, model: str = "") -> None:
        self._generator = generator
        self._model = model

    async def score(self, question: str, steps: Sequence[str], scored_steps: int = 0) -> Scores:
        turns = asyncio.Semaphore(FAN_OUT)

        async def judge(count: int) -> tuple[float, Usage]:
            async with turns:
                return await self._judge_last(question, steps[:count])

        # Longest first: it fills the prefix cache for the others, or is refused before they cost anything.
        verdicts = await gather(judge(count) for count in range(len(steps), scored_steps, -1))
        return Scores(tuple(score for score, _ in reversed(verdicts)), sum((usage for _, usage in verdicts), Usage()))

    async def _judge_last(self, question: str, steps: Sequence[str]) -> tuple[float, Usage]:
        request = GenerationRequest(
            max_tokens=JUDGE_TOKENS_A_STEP,
            messages=judge_last_step(question, steps),
            model=self._model,
            choices=("Yes", "No"),
            alternatives=20,
            skip_thinking=True,
        )
        async with aclosing(self._generator.generate(request)) as stream:
            chunks = [chunk async for chunk in stream]
        if not chunks or chunks[-1].stop_reason is None:
            raise UnavailableError("the judge's reply broke off")
        alternatives = next((chunk.alternatives for chunk in chunks if chunk.alternatives), {})
        return _share_of_yes(alternatives, "".join(chunk.text for chunk in chunks)), chunks[-1].usage


def _share_of_yes(alternatives: Mapping[str, float], chosen: str) -> float:
    """P(yes) / (P(yes) + P(no)) over every spelling, or the chosen word where neither has a probability."""
    if not all(logprob < math.inf for logprob in alternatives.values()):
        raise UnavailableError("the judge's log-probabilities are not numbers")
    votes = [
        (verdict, math.exp(min(logprob, 0)))
        for token, logprob in alternatives.items()
        if (verdict := _verdict(token)) is not None
    ]
    if total := sum(probability for _, probability in votes):
        return sum(verdict * probability for verdict, probability in votes) / total
    if (verdict := _verdict(chosen)) is None:
        raise UnavailableError("the judge answered neither Yes nor No")
    return verdict


def _verdict(text: str) -> float | None:
    return _VERDICTS.get(text.strip(_AROUND_A_WORD).lower())
