"""Runs some services in this process."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from prometheus_client import start_http_server

from reckon.errors import UnavailableError
from reckon_runtime import tracing
from reckon_runtime.auth import Gate
from reckon_runtime.listener import Listener, health_listener, host_and_port, public_listener
from reckon_runtime.peers import Peers
from reckon_runtime.service import Service
from reckon_runtime.settings import Settings

# Gives its own service first, and then any that it forwards.
Opener = Callable[[Settings, Peers], AbstractAsyncContextManager[Sequence[Service]]]


@dataclass(frozen=True)
class Hosted:
    address: str
    base_url: str | None
    peers: Peers


@asynccontextmanager
async def host(
    openers: Mapping[str, Opener], settings: Settings, *, public: bool, wait_for_model_server: bool = False
) -> AsyncIterator[Hosted]:
    """The address to call is the configured port if `public`, or else a private socket.

    A command calls the private socket, and so do the trainer's jobs.
    """
    base_url = None
    async with AsyncExitStack() as stack:
        address = f"unix:{stack.enter_context(tempfile.TemporaryDirectory(prefix='reckon-'))}/socket"
        private = Listener(address, Gate())
        peers = Peers(settings, list(openers))
        peers.is_public, peers.wait_for_model_server = public, wait_for_model_server
        stack.push_async_callback(peers.aclose)
        if settings.otlp_endpoint:
            stack.enter_context(tracing.exporting(settings.otlp_endpoint, "-".join(["reckon", *openers])))
        if public:
            listener, probes = public_listener(settings), health_listener(settings)
            address = host_and_port(settings.host, listener.port)
            serve_metrics(settings, stack)
        services: list[Service] = []
        for name, opener in openers.items():
            peers.here[name], *forwarded = await stack.enter_async_context(opener(settings, peers))
            services += [peers.here[name], *forwarded]
        await private.start(services, settings.request_timeout)
        stack.push_async_callback(private.drain, 0)
        if public:
            base_url = await stack.enter_async_context(_serving(listener, services, settings))
            if probes:
                await probes.start(services, settings.request_timeout, health_only=True)
                stack.push_async_callback(probes.drain, 0)
        yield Hosted(address, base_url, peers)


@asynccontextmanager
async def _serving(listener: Listener, services: Sequence[Service], settings: Settings) -> AsyncIterator[str | None]:
    """gRPC and HTTP, which drain at the same time. Gives the URL."""
    await listener.start(services, settings.request_timeout)
    http, base_url = AsyncExitStack(), None
    try:
        for service in services:
            if service.http and settings.http_port is not None:
                base_url = await http.enter_async_context(service.http())
        yield base_url
    finally:
        draining = asyncio.ensure_future(listener.drain(settings.drain_seconds))
        try:
            await http.aclose()
        finally:
            await draining


def serve_metrics(settings: Settings, stack: AsyncExitStack) -> None:
    if settings.metrics_port is None:
        return
    try:
        server, _ = start_http_server(settings.metrics_port, settings.host)
    except OSError as error:
        raise UnavailableError(f"cannot serve metrics on port {settings.metrics_port}: {error.strerror}") from None
    stack.callback(server.server_close)
    stack.callback(server.shutdown)
