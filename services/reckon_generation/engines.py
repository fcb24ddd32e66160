"""Opens the engine that the settings call for."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, nullcontext, suppress

from reckon.errors import InvalidRequestError, NotFoundError, OverloadedError, UnavailableError
from reckon_generation.compat.metadata import Listing
from reckon_generation.server_engine import ServerEngine
from reckon_methods.generation import Generator
from reckon_runtime.model_server import ModelServer
from reckon_runtime.settings import Settings, reveal
from reckon_runtime.vllm_metrics import relaying

logger = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 0.5


@asynccontextmanager
async def open_engine(settings: Settings, wait_for_server: bool = False) -> AsyncIterator[Generator]:
    """Open the engine. With `wait_for_server`, a model server that is down or starting is awaited with no deadline."""
    if settings.base_url:
        key = reveal(settings.api_key)
        async with ModelServer(settings.base_url, key, settings.model_timeout, settings.model_connections) as server:
            with closing(ServerEngine(server, settings)) as served:
                listing = await (_wait_until_connected(served) if wait_for_server else served.connect())
                is_vllm = settings.engine == "vllm" or (settings.engine == "auto" and listing.server_kind == "vllm")
                with relaying("generation", server.url) if is_vllm else nullcontext():
                    yield served
    elif settings.engine != "auto":
        raise InvalidRequestError(f"the {settings.engine} engine needs a base URL")
    else:
        from reckon_generation.embedded.engine import open_embedded_engine  # the one part that needs torch

        async with open_embedded_engine(settings) as engine:
            yield engine


async def check_readiness(engine: Generator) -> None:
    """Raise a ReckonError with the cause if the model server behind `engine` cannot serve requests now."""
    if isinstance(engine, ServerEngine):
        await engine.check_readiness()


async def _wait_until_connected(engine: ServerEngine) -> Listing:
    logged_cause = ""
    while True:
        try:
            with suppress(NotFoundError):  # `connect` reports it
                await engine.check_readiness()  # has no backoff, which would delay the start
            return await engine.connect()
        except (UnavailableError, OverloadedError) as error:
            if str(error) != logged_cause:
                logged_cause = str(error)
                logger.warning("waiting for the model server: %s", logged_cause)
        await asyncio.sleep(_POLL_INTERVAL_SECONDS)
