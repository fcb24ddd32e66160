"""The sandbox's gRPC face."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from logging import getLogger

from prometheus_client import Counter

from reckon.enums import number_of
from reckon.errors import InvalidRequestError, UnsupportedError
from reckon.v1 import sandbox_pb2 as pb
from reckon_runtime.admission import PreemptiveAdmission
from reckon_runtime.peers import Peers
from reckon_runtime.service import FAN_OUT, Service
from reckon_runtime.settings import Settings
from reckon_runtime.wire import check_length
from reckon_sandbox.pool import Limits, SandboxPool

_MAX_TIMEOUT = 600
_MOST_WORKERS_BY_DEFAULT = 8

_RUNS = Counter("reckon_sandbox_runs", "Snippets run.", ["status"])

logger = getLogger(__name__)


class SandboxServicer:
    def __init__(self, pool: SandboxPool, settings: Settings) -> None:
        self._pool = pool
        self._settings = settings

    async def Execute(self, request: pb.ExecuteRequest) -> pb.ExecuteResponse:
        check_length("the code", [request.code])
        timeout = request.timeout_seconds if request.HasField("timeout_seconds") else self._settings.sandbox_timeout
        if not 0 < timeout <= _MAX_TIMEOUT:
            raise InvalidRequestError(f"the timeout must be above 0 and at most {_MAX_TIMEOUT} seconds")
        execution = await self._pool.execute(request.code, timeout)
        _RUNS.labels(execution.status).inc()
        return pb.ExecuteResponse(
            status=number_of(pb.ExecutionStatus, execution.status),
            stdout=execution.stdout,
            stderr=execution.stderr,
            seconds=execution.seconds,
        )

    async def DescribeSandbox(self, request: pb.DescribeSandboxRequest) -> pb.DescribeSandboxResponse:
        return pb.DescribeSandboxResponse(
            walls=self._pool.walls,
            default_timeout_seconds=self._settings.sandbox_timeout,
            memory_mb=self._settings.sandbox_memory_mb,
            disk_mb=self._settings.sandbox_disk_mb,
            output_bytes=self._settings.sandbox_output_bytes,
        )


class Refusal:
    """Answers for the sandbox on a machine that cannot raise one, so that the other services still run."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    async def Execute(self, request: object) -> None:
        raise UnsupportedError(self._reason)

    DescribeSandbox = Execute


@asynccontextmanager
async def open_services(settings: Settings, peers: Peers) -> AsyncIterator[list[Service]]:
    workers = settings.sandbox_workers or min(os.cpu_count() or 1, _MOST_WORKERS_BY_DEFAULT)
    limits = Limits(
        memory_mb=settings.sandbox_memory_mb,
        output_bytes=settings.sandbox_output_bytes,
        disk_mb=settings.sandbox_disk_mb,
    )
    async with AsyncExitStack() as stack:
        servicer: SandboxServicer | Refusal
        try:
            # The additional worker serves the admission's express slot.
            pool = SandboxPool(workers + 1, limits, settings.nsjail, settings.sandbox_warm)
            servicer = SandboxServicer(await stack.enter_async_context(pool), settings)
            logger.info("sandbox ready", extra={"fields": {"walls": pool.walls, "workers": workers}})
        except UnsupportedError as error:
            if len(peers.local) == 1 or settings.nsjail == "required":
                raise
            logger.info("code will be refused: %s", error)
            servicer = Refusal(str(error))
        admission = PreemptiveAdmission("sandbox", workers, settings.max_queued * FAN_OUT)
        yield [Service(pb.DESCRIPTOR.services_by_name["SandboxService"], servicer, admission)]
