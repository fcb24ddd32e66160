"""Listens for HTTP, on the same host and with the same credentials as gRPC."""

import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from reckon.channel import MAX_MESSAGE_BYTES
from reckon.errors import UnavailableError
from reckon_reasoner.http.routes import Routes
from reckon_runtime.admission import Admission
from reckon_runtime.deployment import RemoteDeployment
from reckon_runtime.listener import host_and_port
from reckon_runtime.settings import Settings


@asynccontextmanager
async def listen(
    settings: Settings,
    deployment: RemoteDeployment,
    admission: Admission,
    check_readiness: Callable[[], Awaitable[None]],
) -> AsyncIterator[str]:
    """Gives the base URL."""
    routes = Routes(deployment, admission, settings, check_readiness)
    app = web.Application(client_max_size=MAX_MESSAGE_BYTES)
    app.router.add_route("*", "/{path:.*}", routes.handle)
    # aiohttp waits this long twice before it cancels a request, and takes 0 to mean for ever.
    wait = max(settings.drain_seconds / 2, 0.001)
    runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=wait)
    await runner.setup()
    try:
        tls = _tls(settings)
        try:
            await web.TCPSite(runner, settings.host, settings.http_port, ssl_context=tls, backlog=4096).start()
        except OSError as error:
            raise UnavailableError(f"cannot serve HTTP on port {settings.http_port}: {error.strerror}") from None
        yield f"{'https' if tls else 'http'}://{host_and_port(*runner.addresses[0][:2])}/v1"
    finally:
        await runner.cleanup()


def _tls(settings: Settings) -> ssl.SSLContext | None:
    if not settings.tls_cert:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(settings.tls_cert, settings.tls_key)
    if settings.tls_client_ca:
        context.load_verify_locations(settings.tls_client_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context
