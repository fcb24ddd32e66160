"""Shares the embedded engine's batch between requests. `ModelServer` does the same for its connections."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from reckon_methods.fair_share import FairLimiter
from reckon_methods.generation import Chunk, GenerationRequest, Generator, ModelInfo


class BatchLimitedEngine:
    """Passes at most `max_batch` samples on, so that they wait here, fairly, and not in the engine's own queue."""

    def __init__(self, engine: Generator, max_batch: int) -> None:
        self._engine = engine
        self._limiter = FairLimiter(max_batch)

    async def describe(self, model: str, adapter: str = "") -> ModelInfo:
        """Describe the model without waiting for a slot."""
        return await self._engine.describe(model, adapter)

    async def generate(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        """Generate one sample in a slot of the batch."""
        async with self._limiter.acquire(), aclosing(self._engine.generate(request)) as chunks:
            async for chunk in chunks:
                yield chunk
