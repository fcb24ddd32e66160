"""Calls to the other services, in this process or elsewhere."""

import time
from collections.abc import AsyncGenerator, Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import grpc
from prometheus_client import Counter

from reckon import errors
from reckon.channel import authorization
from reckon_methods.generation import ContextFullError, Generator
from reckon_runtime import tracing
from reckon_runtime.admission import is_metadata_call
from reckon_runtime.call import REQUEST_ID_KEY, Call, current_call
from reckon_runtime.replicas import Replica, Replicas
from reckon_runtime.resuming import RESUMPTIONS
from reckon_runtime.service import Service
from reckon_runtime.settings import Settings, reveal

Stub = Callable[[grpc.aio.Channel], Any]

_MOST_TRIES = 5
# A long call may outlast the restart of a replica that failed it earlier.
_FORGIVE_SECONDS = 5.0
_WORTH_ANOTHER_REPLICA = (errors.UnavailableError, errors.OverloadedError)

_RETRIES = Counter("reckon_peer_retries", "Calls that went on to another replica.", ["peer"])


class _Tries:
    """One call, on as many replicas as it takes."""

    def __init__(
        self,
        name: str,
        stub: Stub,
        replicas: Replicas,
        token: tuple[tuple[str, str], ...],
        call: Call,
        affinity: object,
    ) -> None:
        self.replicas = replicas
        self._name = name
        self._stub = stub
        self._token = token
        self._call = call
        self._affinity = affinity
        self._failures: list[tuple[Replica, float]] = []

    @contextmanager
    def next(self) -> Iterator[tuple[Any, dict[str, Any]]]:
        call = self._call
        replica = self._replica = self.replicas.choose(self._affinity, self._failed())
        replica.stub = replica.stub or self._stub(replica.channel)
        replica.running += 1
        try:
            with (
                tracing.span("CLIENT", self._name, call.request_id, call.trace) as trace,
                errors.translated(replica.address),
            ):
                metadata = (*self._token, (REQUEST_ID_KEY, call.request_id), *trace)
                yield replica.stub, {"metadata": metadata, "timeout": call.seconds_left}
        except errors.UnavailableError:
            replica.shun()
            raise
        except errors.ContextLengthError as error:
            raise ContextFullError(str(error)) from None
        except (errors.UnauthenticatedError, errors.PermissionDeniedError):
            # The user's own token was fine, so this must not look like their mistake.
            setting = f"RECKON_{self._name.upper()}_TOKEN"
            raise errors.UnavailableError(f"the {self._name} service refused this server's {setting}") from None
        finally:
            replica.running -= 1

    async def can_go_on(self) -> bool:
        self._failures.append((self._replica, time.monotonic()))
        failed = self._failed()
        if failed.issuperset(self.replicas.all):
            await self.replicas.look()
        if len(self._failures) == _MOST_TRIES or failed.issuperset(self.replicas.all):
            return False
        _RETRIES.labels(self._name).inc()
        return True

    def _failed(self) -> set[Replica]:
        return {replica for replica, when in self._failures if when > time.monotonic() - _FORGIVE_SECONDS}


class Peers:
    """A service is looked for at its first call, so one that is never called need not exist."""

    def __init__(self, settings: Settings, local: Collection[str]) -> None:
        self.local = local
        self._settings = settings
        # Those in this process are called directly. Generation's engine is too, which saves a message for each token.
        self.here: dict[str, Service] = {}
        self.generator: Generator | None = None
        # The engine under `generator`. A training job in this process updates its weights in memory.
        self.engine: Generator | None = None
        # False in a command's or a job's own process, which has no other caller to keep capacity for.
        self.is_public = False
        # Whether the generation service starts only once its model server is up, instead of failing.
        self.wait_for_model_server = False
        self._open: dict[str, tuple[Replicas, tuple[tuple[str, str], ...]]] = {}

    def call(self, name: str, stub: Stub) -> AbstractContextManager[tuple[Any, dict[str, Any]]]:
        """Surrounds a call that must not be repeated, and gives its stub and its keyword arguments."""
        return self._tries(name, stub).next()

    async def unary(self, name: str, stub: Stub, method: str, request: object) -> Any:
        """Goes on to another replica if one is lost or full."""
        if name in self.local:
            return await _directly(self.here[name], method, request)
        tries = self._tries(name, stub)
        await tries.replicas.found()
        while True:
            try:
                with tries.next() as (methods, options):
                    return await getattr(methods, method)(request, **options)
            except _WORTH_ANOTHER_REPLICA:
                if not await tries.can_go_on():
                    raise

    async def stream(
        self, name: str, stub: Stub, method: str, request: object, affinity: object = None
    ) -> AsyncGenerator[Any]:
        """Like `unary`, and no response comes twice. Closing this cancels the call."""
        tries = self._tries(name, stub, affinity)
        await tries.replicas.found()
        resumption = RESUMPTIONS[method](request) if method in RESUMPTIONS and len(tries.replicas.all) > 1 else None
        committed = False
        while True:
            try:
                with tries.next() as (methods, options):
                    call = getattr(methods, method)(resumption.begin() if resumption else request, **options)
                    try:
                        async for response in call:
                            committed = not resumption
                            for each in resumption.take(response) if resumption else (response,):
                                yield each
                        return
                    finally:
                        call.cancel()
            except _WORTH_ANOTHER_REPLICA:
                if resumption and resumption.finished:  # only the call's status was lost
                    return
                if committed or not await tries.can_go_on():
                    raise

    async def check_model_readiness(self) -> None:
        """Raise a ReckonError if generation runs in this process and cannot serve. A remote one has its own probe."""
        if (generation := self.here.get("generation")) and generation.check_readiness:
            await generation.check_readiness()

    async def aclose(self) -> None:
        for replicas, _ in self._open.values():
            await replicas.aclose()

    def _tries(self, name: str, stub: Stub, affinity: object = None) -> _Tries:
        if name not in self._open:
            self._open[name] = self._connect(name)
        # A training job serves no RPC, so each of its calls gets the whole time limit.
        call = current_call.get(None) or Call("job", time.monotonic() + self._settings.request_timeout)
        return _Tries(name, stub, *self._open[name], call, affinity)

    def _connect(self, name: str) -> tuple[Replicas, tuple[tuple[str, str], ...]]:
        if address := getattr(self._settings, f"{name}_address"):
            token = authorization(reveal(getattr(self._settings, f"{name}_token")))
            return Replicas(name, address, None if address.startswith("unix:") else self._settings.client_tls), token
        setting = f"RECKON_{name.upper()}_ADDRESS"
        raise errors.UnsupportedError(f"no {name} service runs here; start one, or set {setting}")


async def _directly(service: Service, method: str, request: object) -> Any:
    call = partial(getattr(service.servicer, method), request)
    try:
        return await service.admission.run_call(call, is_metadata=is_metadata_call(method, request))
    except errors.ContextLengthError as error:
        raise ContextFullError(str(error)) from None
