"""Concurrency limits that requests share fairly. Each object belongs to one event loop."""

import asyncio
import math
from collections import Counter, OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import TypeVar

from reckon_methods.concurrency import cancel

_T = TypeVar("_T")

# The request that the current task works for. A server sets it for each call; all other work counts as one request.
current_request_id: ContextVar[str] = ContextVar("current_request_id", default="")

_RESERVED_FRACTION = 1 / 8
# A request that holds this many slots must leave half of the reserve free.
_HALF_RESERVE_SLOTS = 4


class FairLimiter:
    """A semaphore of `capacity` slots with max-min fairness between requests, and headroom for new ones.

    A free slot goes to the waiting request that holds the fewest, round-robin among equals. Queue order alone cannot
    help once long calls hold every slot, so a request that holds `h` slots must also leave
    `reserved * h / (h + 4)` free: none for its first slot, and nearly all of `reserved` once it holds many. Work
    outside any request, as in a training job's own process, has no other caller to leave slots to.

    `reserved` defaults to an eighth of `capacity`. With `newest_first`, a new request goes ahead of its equals.
    """

    def __init__(self, capacity: int, *, reserved: int | None = None, newest_first: bool = False) -> None:
        self._free_count = capacity
        self._reserved = math.ceil(capacity * _RESERVED_FRACTION) if reserved is None else reserved
        self._newest_first = newest_first
        self._held_counts: Counter[str] = Counter()
        self._queues: OrderedDict[str, OrderedDict[asyncio.Future[None], None]] = OrderedDict()

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator[None]:
        """Hold one slot for the current request. If one is available, this does not yield to the event loop."""
        grant = self.request_slot()
        request_id = current_request_id.get()
        try:
            await grant
            yield
        finally:
            self.release_slot(grant, request_id)

    def request_slot(self) -> asyncio.Future[None]:
        """Queue for a slot, and return a future that is done once it is granted. `release_slot` must follow."""
        request_id = current_request_id.get()
        grant = asyncio.get_running_loop().create_future()
        if request_id not in self._queues:
            self._queues[request_id] = OrderedDict()
            self._queues.move_to_end(request_id, last=not self._newest_first)
        self._queues[request_id][grant] = None
        self._dispatch_slots()
        return grant

    def release_slot(self, grant: asyncio.Future[None], request_id: str) -> None:
        """Free the slot of `grant`, or remove it from the queue if it has none yet."""
        if grant.done() and not grant.cancelled():
            self._free_count += 1
            self._held_counts[request_id] -= 1
            if not self._held_counts[request_id]:
                del self._held_counts[request_id]
            self._dispatch_slots()
        else:
            self._remove_waiter(grant, request_id)

    def _dispatch_slots(self) -> None:
        while self._free_count and self._queues:
            request_id = self._select_request()
            held_count = self._held_counts[request_id]
            reserved = self._reserved if request_id else 0
            if self._free_count <= math.ceil(reserved * held_count / (held_count + _HALF_RESERVE_SLOTS)):
                return
            grant = next(iter(self._queues[request_id]))
            self._queues.move_to_end(request_id)
            self._remove_waiter(grant, request_id)
            if not grant.cancelled():
                self._free_count -= 1
                self._held_counts[request_id] += 1
                grant.set_result(None)

    def _select_request(self) -> str:
        """Return the first waiting request among those that hold the fewest slots, in O(capacity)."""
        for request_id in self._queues:
            if request_id not in self._held_counts:
                return request_id
        return min(self._queues, key=self._held_counts.__getitem__)

    def _remove_waiter(self, grant: asyncio.Future[None], request_id: str) -> None:
        if queue := self._queues.get(request_id):
            queue.pop(grant, None)
            if not queue:
                del self._queues[request_id]


class PreemptiveScheduler:
    """Runs restartable jobs on `capacity` regular slots and one express slot, so it needs `capacity + 1` workers.

    A reserve cannot protect a short job from many requests that each run one long job. So a job that has waited
    `express_delay` seconds gets one trial on the express slot, newest request first. The trial is cancelled after
    `max_trial` seconds, or after `min_trial` if another job has arrived, and the job then restarts on a regular slot.
    It keeps its position in the regular queue meanwhile, and a trial that reaches a regular slot just continues.
    """

    def __init__(
        self, capacity: int, *, express_delay: float = 0.1, min_trial: float = 0.5, max_trial: float = 2.0
    ) -> None:
        self._regular = FairLimiter(capacity, reserved=0)
        self._express = FairLimiter(1, reserved=0, newest_first=True)
        self._express_delay = express_delay
        self._min_trial = min_trial
        self._max_trial = max_trial
        self._arrival_count = 0

    async def run_job(self, job: Callable[[], Awaitable[_T]]) -> _T:
        """Return the result of `job`, which may be called twice. Cancelling it must free its worker."""
        request_id = current_request_id.get()
        regular_grant = self._regular.request_slot()
        trials: list[asyncio.Future[_T]] = []
        try:
            if not regular_grant.done():
                await asyncio.wait([regular_grant], timeout=self._express_delay)
            if not regular_grant.done():
                await self._run_trial(job, regular_grant, trials)
            if trials:
                return await trials[0]
            await regular_grant
            return await job()
        finally:
            try:
                await cancel(trials)
            finally:
                self._regular.release_slot(regular_grant, request_id)

    async def _run_trial(
        self, job: Callable[[], Awaitable[_T]], regular_grant: asyncio.Future[None], trials: list[asyncio.Future[_T]]
    ) -> None:
        """Leave the trial in `trials` if it has finished, or may continue on the regular slot."""
        request_id = current_request_id.get()
        express_grant = self._express.request_slot()
        self._arrival_count += 1
        arrival_count = self._arrival_count
        try:
            await asyncio.wait([regular_grant, express_grant], return_when=asyncio.FIRST_COMPLETED)
            if regular_grant.done():
                return
            trials.append(asyncio.ensure_future(job()))
            outcomes: list[asyncio.Future[object]] = [regular_grant, *trials]  # type: ignore[list-item]
            for _interval in range(math.ceil(self._max_trial / self._min_trial)):
                done, _ = await asyncio.wait(outcomes, timeout=self._min_trial, return_when=asyncio.FIRST_COMPLETED)
                if done:
                    return
                if self._arrival_count != arrival_count:
                    break
            await cancel(trials)
            trials.clear()
        finally:
            self._express.release_slot(express_grant, request_id)


class ByteBudget:
    """Bounds the total size of concurrent calls, first come, first served. A call above `max_bytes` runs alone."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._used_bytes = 0
        self._head_of_queue = asyncio.Lock()
        self._released = asyncio.Event()

    @asynccontextmanager
    async def reserve_bytes(self, byte_count: int) -> AsyncIterator[None]:
        """Hold `byte_count` bytes. If they are available, this does not yield to the event loop."""
        async with self._head_of_queue:
            while self._used_bytes and self._used_bytes + byte_count > self._max_bytes:
                self._released.clear()
                await self._released.wait()
            self._used_bytes += byte_count
        try:
            yield
        finally:
            self._used_bytes -= byte_count
            self._released.set()
