"""Admission control: a bounded queue in front of a service, which requests share fairly."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from typing import TypeVar

from prometheus_client import Gauge

from reckon.errors import OverloadedError
from reckon.v1.prm_pb2 import ScoreRequest
from reckon_methods.fair_share import FairLimiter, PreemptiveScheduler

_T = TypeVar("_T")

_METADATA_CONCURRENCY = 64
_METADATA_QUEUE_LENGTH = 16_384

_RUNNING = Gauge("reckon_rpc_running", "Calls being served.", ["service"])
_QUEUED = Gauge("reckon_rpc_queued", "Calls waiting for their turn.", ["service"])


class _BoundedQueue:
    """Counts admitted calls, and rejects those above `max_calls`."""

    def __init__(self, service: str, max_calls: int) -> None:
        self._service = service
        self._max_calls = max_calls
        self._call_count = 0
        self._running = _RUNNING.labels(service)
        self._queued = _QUEUED.labels(service)

    @contextmanager
    def track_admitted(self) -> Iterator[None]:
        if self._call_count >= self._max_calls:
            raise OverloadedError(f"the {self._service} service's queue is full; try again shortly")
        self._call_count += 1
        try:
            with self._queued.track_inprogress():
                yield
        finally:
            self._call_count -= 1

    @contextmanager
    def track_running(self) -> Iterator[None]:
        self._queued.dec()
        try:
            with self._running.track_inprogress():
                yield
        finally:
            self._queued.inc()

    @asynccontextmanager
    async def acquire_slot(self, limiter: FairLimiter) -> AsyncIterator[None]:
        with self.track_admitted():
            async with limiter.acquire():
                with self.track_running():
                    yield


class Admission:
    """Runs `concurrent` calls and queues `queued` more. Metadata calls have their own slots and their own queue."""

    def __init__(self, service: str, concurrent: int, queued: int) -> None:
        self._queue = _BoundedQueue(service, concurrent + queued)
        self._limiter = FairLimiter(concurrent)
        self._metadata_queue = _BoundedQueue(service, _METADATA_CONCURRENCY + _METADATA_QUEUE_LENGTH)
        self._metadata_limiter = FairLimiter(_METADATA_CONCURRENCY)

    def acquire_slot(self, *, is_metadata: bool = False) -> AbstractAsyncContextManager[None]:
        """Hold a slot for one call. Raises OverloadedError if the queue is full."""
        if is_metadata:
            return self._metadata_queue.acquire_slot(self._metadata_limiter)
        return self._queue.acquire_slot(self._limiter)

    async def run_call(self, call: Callable[[], Awaitable[_T]], *, is_metadata: bool = False) -> _T:
        """Run `call` in a slot."""
        async with self.acquire_slot(is_metadata=is_metadata):
            return await call()


class PreemptiveAdmission(Admission):
    """For unary calls without side effects: up to `concurrent + 1` run, and a call may be cancelled and restarted."""

    def __init__(self, service: str, concurrent: int, queued: int) -> None:
        super().__init__(service, concurrent, queued)
        self._scheduler = PreemptiveScheduler(concurrent)

    async def run_call(self, call: Callable[[], Awaitable[_T]], *, is_metadata: bool = False) -> _T:
        """Run `call` on a regular slot or, if it is short, on the express slot."""
        if is_metadata:
            return await super().run_call(call, is_metadata=True)

        async def run_tracked() -> _T:
            with self._queue.track_running():
                return await call()

        with self._queue.track_admitted():
            return await self._scheduler.run_job(run_tracked)


def is_metadata_call(method: str, request: object) -> bool:
    """Return whether an RPC only reads state. A Score call with no unscored step only names the PRM."""
    if isinstance(request, ScoreRequest):
        return request.scored_steps == len(request.steps)
    if getattr(request, "probe", False):  # it calls the model
        return False
    return method.startswith(("Describe", "Get", "List"))
