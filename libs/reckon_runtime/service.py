"""What a service hands to the server."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from google.protobuf.descriptor import ServiceDescriptor

from reckon_runtime.admission import Admission

# One user's request makes several inner calls at once. Inner queues are this much longer than the reasoner's,
# so that load is refused at the door and not halfway through the work.
FAN_OUT = 16


@dataclass(frozen=True)
class Service:
    """`servicer` has a method for each RPC, which takes the request and raises a ReckonError to refuse it.

    It is a coroutine function, or for a streaming RPC an async generator.
    `http` listens on the HTTP port and gives its URL. On exit it drains.
    `check_readiness` raises a ReckonError with the cause while the service cannot serve.
    """

    descriptor: ServiceDescriptor
    servicer: object
    admission: Admission
    admin_methods: frozenset[str] = frozenset()
    http: Callable[[], AbstractAsyncContextManager[str]] | None = None
    check_readiness: Callable[[], Awaitable[None]] | None = None
