"""The gRPC health service, which asks each service whether it is ready."""

import asyncio
from collections.abc import Sequence
from typing import Any

from grpc_health.v1 import health, health_pb2

from reckon.errors import ReckonError
from reckon_methods.concurrency import cancel
from reckon_runtime.service import Service

# This name is SERVING whatever the model server's state, which a restart of this process would not change.
LIVENESS = "liveness"
_WATCH_INTERVAL_SECONDS = 5
_SERVING, _NOT_SERVING = health_pb2.HealthCheckResponse.SERVING, health_pb2.HealthCheckResponse.NOT_SERVING


class ReadinessServicer(health.aio.HealthServicer):
    """A service's name reports its own readiness, and the empty name that of all `services`."""

    def __init__(self, services: Sequence[Service]) -> None:
        super().__init__()
        self._services_by_name: dict[str, Sequence[Service]] = {"": services, LIVENESS: ()}
        self._services_by_name |= {service.descriptor.full_name: [service] for service in services}

    async def Check(self, request: health_pb2.HealthCheckRequest, context: Any) -> Any:
        await self._refresh_status(request.service)
        return await super().Check(request, context)

    async def Watch(self, request: health_pb2.HealthCheckRequest, context: Any) -> None:
        await self._refresh_status(request.service)
        polling = asyncio.ensure_future(self._poll_status(request.service))
        try:
            await super().Watch(request, context)
        finally:
            await cancel([polling])

    async def _poll_status(self, name: str) -> None:
        while True:
            await asyncio.sleep(_WATCH_INTERVAL_SECONDS)
            await self._refresh_status(name)

    async def _refresh_status(self, name: str) -> None:
        if name not in self._services_by_name:
            return
        try:
            for check in {service.check_readiness for service in self._services_by_name[name]}:
                if check:
                    await check()
        except ReckonError:
            await self.set(name, _NOT_SERVING)
        else:
            await self.set(name, _SERVING)
