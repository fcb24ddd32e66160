"""Counts a request's cost and holds it to its budget, however many calls run at once."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from functools import partial

from reckon_methods.generation import Usage


@dataclass
class Allowance:
    """The output tokens that one call may spend. The call keeps `usage` up to date."""

    tokens: int
    usage: Usage = field(default_factory=Usage)
    left_running: bool = False
    """It was left while it may go on in a call that it shares with others, which will be charged for the rest."""


class Meter:
    def __init__(self, max_output_tokens: int | None = None) -> None:
        self.usage = Usage()
        self._budget = math.inf if max_output_tokens is None else max_output_tokens
        self._promised = self._left_running = self._reserved = 0
        self._settled = asyncio.Event()

    @property
    def left(self) -> float:
        return self._get_remaining_tokens(use_reserve=False)

    def reserve_tokens(self, tokens: int) -> None:
        """Keep the last `tokens` of the budget for calls with `use_reserve`. All of a request's attempts share them."""
        self._reserved = tokens

    def _get_remaining_tokens(self, *, use_reserve: bool) -> float:
        return max(self._budget - self.usage.output_tokens - (0 if use_reserve else self._reserved), 0)

    @contextmanager
    def setting_aside(self, tokens: int) -> Iterator[None]:
        """Keep part of the budget for later work."""
        self._budget -= tokens
        try:
            yield
        finally:
            self._budget += tokens

    @asynccontextmanager
    async def allow(self, max_tokens: int, *, use_reserve: bool = False) -> AsyncIterator[Allowance]:
        """Wait until the budget covers `max_tokens` or no other call runs, instead of truncating concurrent calls."""
        get_remaining_tokens = partial(self._get_remaining_tokens, use_reserve=use_reserve)
        while self._promised and get_remaining_tokens() - self._promised - self._left_running < max_tokens:
            self._settled.clear()
            await self._settled.wait()
        allowance = Allowance(int(min(max_tokens, get_remaining_tokens())))
        self._promised += allowance.tokens
        try:
            yield allowance
        finally:  # a cancelled call has spent tokens too
            self._promised -= allowance.tokens
            rest = max(allowance.tokens - allowance.usage.output_tokens, 0) * allowance.left_running
            self._left_running = self._left_running + rest if self._promised else 0
            self.usage += allowance.usage
            self._settled.set()
