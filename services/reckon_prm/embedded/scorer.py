"""The embedded PRM as the service sees it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from reckon_methods.concurrency import cancel
from reckon_methods.generation import Usage
from reckon_methods.scoring import Scores
from reckon_prm.embedded.batcher import Batcher
from reckon_prm.embedded.model import RewardModel
from reckon_runtime.cores import TORCH_THREAD
from reckon_runtime.settings import Settings

logger = logging.getLogger(__name__)


class EmbeddedPrm:
    def __init__(self, model: RewardModel, batcher: Batcher) -> None:
        self._model = model
        self._batcher = batcher

    async def score(self, question: str, steps: Sequence[str], scored_steps: int = 0) -> Scores:
        reading = await asyncio.to_thread(self._model.prepare, question, steps, scored_steps)
        return Scores(await self._batcher.score(reading), Usage(input_tokens=len(reading.ids), calls=1))


@asynccontextmanager
async def open_embedded(name: str, settings: Settings) -> AsyncIterator[EmbeddedPrm]:
    model = await asyncio.wrap_future(TORCH_THREAD.submit(RewardModel, name, settings.device, settings.precision))
    logger.info("PRM ready", extra={"fields": {"family": model.family.name, "context_length": model.context_length}})
    batcher = Batcher(model.score, TORCH_THREAD)
    batching = asyncio.create_task(batcher.run())
    try:
        yield EmbeddedPrm(model, batcher)
    finally:
        await cancel([batching])
