"""The cold start: the likelihood of written solutions, under the prompt that `tools` serves with."""

import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Protocol, Self

from reckon.errors import InvalidRequestError
from reckon_methods import prompts
from reckon_methods.answers.thinking import is_thinking
from reckon_methods.datasets import Example
from reckon_methods.fences import find_blocks
from reckon_methods.generation import GenerationRequest, Segment
from reckon_methods.problem import Problem
from reckon_trainer.thor.config import SftConfig
from reckon_trainer.thor.course import Lesson, Order
from reckon_trainer.thor.targets import Piece, Target


class Prompter(Protocol):
    """The generation service's own, so that training reads the very ids that serving will."""

    async def prompt(self, request: GenerationRequest, context_length: int) -> list[int]: ...

    async def decode(self, token_ids: Sequence[int]) -> str: ...


@dataclass(frozen=True)
class ColdStart:
    """Solutions are tokenised as they are needed: as Python's integers, a large data set would fill the memory."""

    examples: Sequence[Example]
    pieces: Callable[[Example], Awaitable[list[Piece]]]
    too_long: int
    config: SftConfig
    order: Order

    @classmethod
    async def of(
        cls, examples: Sequence[Example], config: SftConfig, prompter: Prompter, end: int, context: int
    ) -> Self:
        """One that is too long is left out. Cut short, it would teach the model not to finish."""
        pieces = partial(pieces_of, prompter=prompter, end=end, mask_observations=config.mask_observations)

        async def length(example: Example) -> int:
            last = (await pieces(example))[-1]
            return len(last.context) + len(last.tokens)

        # A token is a byte or more, so most solutions are seen to fit without being tokenised.
        room = context - await length(replace(examples[0], question="", solution=""))
        fitting = [
            each
            for each in examples
            if len(f"{each.question}{each.solution}".encode()) < room or await length(each) <= context
        ]
        if not fitting:
            raise InvalidRequestError(f"no solution fits in {context:,} tokens with its question")
        return cls(fitting, pieces, len(examples) - len(fitting), config, Order(len(fitting), config.seed))

    @property
    def steps(self) -> int:
        return ceil(self._rows / self.config.batch)

    @property
    def _rows(self) -> int:
        return ceil(len(self.examples) * self.config.epochs)

    async def lesson(self, step: int, position: int) -> Lesson:
        places = range(position, min(position + self.config.batch, self._rows))
        pieces = [piece for place in places for piece in await self.pieces(self.examples[self.order.row(place)])]
        tokens = sum(len(piece.tokens) for piece in pieces)
        return Lesson([[Target(piece, nll_weight=1 / tokens) for piece in pieces]], places.stop)


async def pieces_of(example: Example, prompter: Prompter, end: int, mask_observations: bool) -> list[Piece]:
    read = tuple(
        await prompter.prompt(GenerationRequest(1, Problem(example.question).prompt(prompts.TOOLS)), sys.maxsize)
    )
    solution = example.solution or ""
    if is_thinking(await prompter.decode(read)):  # the template has written the opening tag
        solution = solution.removeprefix("<think>").lstrip("\n")
    pieces = []
    for segment in _segments(solution):
        request = GenerationRequest(1, prompt_token_ids=read, reply=(segment,))
        context, read = read, tuple(await prompter.prompt(request, sys.maxsize))
        if read != context and (segment.sampled or not mask_observations):
            pieces.append(Piece(context, read[len(context) :]))
    return [*pieces, Piece(read, (end,))]


def _segments(solution: str) -> Iterator[Segment]:
    start = 0
    for block in find_blocks(solution):
        if block.language == "output":
            end = block.end + solution.startswith("\n", block.end)
            yield Segment(solution[start : block.start], sampled=True)
            yield Segment(solution[block.start : end])
            start = end
    yield Segment(solution[start:], sampled=True)
