"""Gathers concurrent requests into batches, and runs one batch at a time off the event loop."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

from reckon_prm.embedded.formats import Reading

# The second argument says whether anyone still waits for the batch.
ScoreBatch = Callable[[Sequence[Reading], Callable[[], bool]], list[tuple[float, ...]]]

_BATCH_TOKENS = 8192
# Candidates for one question arrive in a burst. A batch waits for a gap in it, but only so many times.
_GAP_SECONDS = 0.003
_MOST_WAITS = 10


class _Job(NamedTuple):
    reading: Reading
    result: asyncio.Future[tuple[float, ...]]


class Batcher:
    def __init__(self, score_batch: ScoreBatch, thread: Executor) -> None:
        self._score_batch = score_batch
        self._thread = thread
        self._waiting: deque[_Job] = deque()
        self._arrived = asyncio.Event()

    async def score(self, reading: Reading) -> tuple[float, ...]:
        job = _Job(reading, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self._arrived.set()
        return await job.result

    async def run(self) -> None:
        while True:
            await self._arrived.wait()
            for _ in range(_MOST_WAITS):
                self._arrived.clear()
                await asyncio.sleep(_GAP_SECONDS)
                if not self._arrived.is_set():
                    break
            while batch := self._next_batch():
                await self._settle(batch)

    def _next_batch(self) -> list[_Job]:
        batch: list[_Job] = []
        tokens = 0
        while self._waiting and (not batch or tokens + len(self._waiting[0].reading.ids) <= _BATCH_TOKENS):
            job = self._waiting.popleft()
            if not job.result.done():
                batch.append(job)
                tokens += len(job.reading.ids)
        return batch

    async def _settle(self, batch: list[_Job]) -> None:
        def wanted() -> bool:
            return not all(job.result.done() for job in batch)

        if not wanted():
            return
        try:
            results = await asyncio.get_running_loop().run_in_executor(
                self._thread, self._score_batch, [job.reading for job in batch], wanted
            )
        except Exception as error:
            if len(batch) > 1:  # one request's fault, or the batch's size, must not fail the others
                for job in batch:
                    await self._settle([job])
            elif wanted():
                batch[0].result.set_exception(error)
            return
        for job, scores in zip(batch, results, strict=True):
            if not job.result.done():
                job.result.set_result(scores)
