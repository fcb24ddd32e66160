"""Routes each model of a model server to the vLLM or the chat engine, and follows the server across restarts."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from async_lru import alru_cache

from reckon.errors import InvalidRequestError, NotFoundError, ReckonError, UnavailableError, UnsupportedError
from reckon_generation.catalogue import Catalogue
from reckon_generation.chat import ChatEngine
from reckon_generation.compat.metadata import Listing, ModelMetadata, fetch_model_metadata, fetch_revision
from reckon_generation.vllm import VllmEngine
from reckon_generation.vllm_weights import Checkpoints, Loras
from reckon_methods.generation import Chunk, ContextFullError, GenerationRequest, ModelInfo
from reckon_runtime.model_server import ModelServer
from reckon_runtime.server_errors import get_server_error
from reckon_runtime.settings import Settings

logger = logging.getLogger(__name__)

_MAX_CACHED_ENGINES = 64
_READINESS_TIMEOUT_SECONDS = 3


class ServerEngine:
    def __init__(self, server: ModelServer, settings: Settings) -> None:
        self._server = server
        self._settings = settings
        self._catalogue = Catalogue(server, settings.model)
        self._loras = Loras(server)
        self._checkpoints = Checkpoints(server) if settings.swap_weights else None
        self._get_engine = alru_cache(_MAX_CACHED_ENGINES)(self._create_engine)

    async def connect(self) -> Listing:
        """Fetch the model list and prepare the default model, so that a wrong setting fails at start-up."""
        await self._catalogue.refresh()
        name = self._settings.model or next(iter(self._catalogue.listings), "")
        if not name:
            raise UnsupportedError(f"the model server at {self._server.url} lists no models; set --model to name one")
        listing = self._catalogue.get_listing(name)
        await self._get_engine(listing)
        return listing

    def close(self) -> None:
        self._catalogue.close()

    async def check_readiness(self) -> None:
        """Raise a ReckonError with the cause if the server is down, or no longer has the configured model."""
        start_time = time.monotonic()
        try:
            async with asyncio.timeout(_READINESS_TIMEOUT_SECONDS):
                await self._catalogue.poll()
        except TimeoutError:
            if self._server.last_read_time < start_time:  # otherwise it is streaming, and only busy
                raise UnavailableError(f"the model server at {self._server.url} stopped answering") from None
        if self._settings.model:
            self._catalogue.get_listing(self._settings.model)

    async def fetch_revision(self, model: str) -> str:
        """Return what the server says now about the weights of `model`, or "" if it says nothing."""
        await self._catalogue.refresh()
        return await fetch_revision(self._server, self._catalogue.get_listing(model))

    async def describe(self, model: str, adapter: str = "") -> ModelInfo:
        await self._catalogue.refresh_if_expired()
        engine = await self._get_engine(await self._catalogue.find(model))
        return await engine.describe(adapter)

    async def generate(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        listing = await self._catalogue.find(request.model)
        for is_retry in (False, True):
            has_started = False
            try:
                async with aclosing((await self._get_engine(listing)).generate(request)) as chunks:
                    async for chunk in chunks:
                        has_started = True
                        yield chunk
                return
            except (InvalidRequestError, ContextFullError) as error:
                if has_started or is_retry:
                    raise
                listing = await self._find_changed_listing(request.model, listing, error)

    async def _find_changed_listing(self, model: str, stale: Listing, error: Exception) -> Listing:
        """Return the new listing if the server has restarted with another model or context. Otherwise raise."""
        with suppress(ReckonError):
            await self._catalogue.poll()
        if (listing := self._catalogue.get_listing(model)) != stale:
            return listing
        is_unlisted = self._catalogue.listings and stale.name not in self._catalogue.listings
        if is_unlisted and isinstance(error, NotFoundError) and (response := get_server_error(error)):
            cause = f"{self._catalogue.build_not_found_error(stale.name)} (it answered 404: {response.message[:200]})"
            raise NotFoundError(cause) from None
        raise error

    async def _create_engine(self, listing: Listing) -> VllmEngine | ChatEngine:
        protocol, thinks = self._settings.engine, False
        if protocol == "vllm" or (protocol == "auto" and listing.server_kind == "vllm"):
            artifacts = self._settings.artifacts
            engine = VllmEngine(self._server, self._catalogue, listing, artifacts, self._loras, self._checkpoints)
            try:
                if not (thinks := await engine.needs_chat_protocol()):
                    await engine.probe()
                    return engine
                cause = f"the chat template of {listing.name} has channels that only the server can parse"
            except (UnsupportedError, InvalidRequestError) as error:
                cause = str(error)
            if protocol == "vllm":
                raise UnsupportedError(f"cannot use the vLLM engine: {cause}")
            logger.warning("using the chat protocol, without token ids: %s", cause)
        metadata = ModelMetadata(thinks=True) if thinks else await fetch_model_metadata(self._server, listing)
        return ChatEngine(self._server, self._catalogue, listing, metadata)
