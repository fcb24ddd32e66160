"""The models that a server lists, kept current across its restarts."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from reckon.errors import InvalidRequestError, NotFoundError, ReckonError
from reckon_generation.compat.metadata import Listing, parse_listings
from reckon_runtime.model_server import ModelServer
from reckon_runtime.server_errors import get_server_error

# With these the server is up, but has no model list or hides it from this key.
_NO_LIST_STATUSES = (400, 403, 404, 405, 501)
# A list that takes longer than this is cached for _TTL_PER_FETCH_SECOND times as long as it took.
_FAST_FETCH_SECONDS = 0.1
_TTL_PER_FETCH_SECOND = 50
_MAX_WAIT_SECONDS = 0.5


class Catalogue:
    def __init__(self, server: ModelServer, default: str | None) -> None:
        self._server = server
        self._default = default
        self._was_default_listed = False
        self._expiry_time = 0.0
        self._poll: asyncio.Task[None] | None = None
        self.listings: dict[str, Listing] = {}

    async def refresh(self) -> None:
        """Fetch the list, with retries."""
        await self._load(self._server.fetch)

    async def poll(self) -> None:
        """Fetch the list, with no retry. Concurrent callers share one request."""
        if not self._poll or self._poll.done():
            self._poll = asyncio.create_task(self._load(self._server.fetch_metadata))
            self._poll.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(self._poll)

    async def refresh_if_expired(self) -> None:
        """Poll if the list has expired. If the server is slow or down, the previous list stays in use."""
        if time.monotonic() >= self._expiry_time:
            with suppress(ReckonError, TimeoutError):
                async with asyncio.timeout(_MAX_WAIT_SECONDS):
                    await self.poll()

    def close(self) -> None:
        if self._poll:
            self._poll.cancel()

    async def find(self, name: str, kind: str = "model") -> Listing:
        """An empty name is the configured model, or else the only one."""
        with suppress(InvalidRequestError):
            return self.get_listing(name, kind)
        await self.refresh()
        return self.get_listing(name, kind)

    def get_listing(self, name: str, kind: str = "model") -> Listing:
        """Look `name` up like `find`, in the list that was last fetched."""
        name = name or self._default or self._only_model()
        if listing := self.listings.get(name) or self.listings.get(f"{name}:latest"):
            parent = self.listings.get(listing.parent, listing)
            return replace(listing, name=name, context_length=listing.context_length or parent.context_length)
        if kind == "model" and self._is_trusted(name):
            # llama.cpp and TGI serve their one model under any name.
            listings = list(self.listings.values())
            is_alias = len(listings) == 1 and listings[0].server_kind in ("llamacpp", "tgi", "sglang")
            return replace(listings[0], name=name) if is_alias else Listing(name)
        raise self.build_not_found_error(name, kind)

    def build_not_found_error(self, name: str, kind: str = "model") -> NotFoundError:
        return NotFoundError(f"unknown {kind} {name[:100]!r}; the model server has {self._names()}")

    def _is_trusted(self, name: str) -> bool:
        """Azure's deployments and gateways' aliases are not listed. vLLM lists every name that it serves."""
        if name != self._default:
            return not self.listings
        is_complete = any(listing.server_kind == "vllm" for listing in self.listings.values())
        return not (is_complete or self._was_default_listed)

    async def _load(self, fetch: Callable[[str], Awaitable[Any]]) -> None:
        start_time = time.monotonic()
        try:
            document = await fetch("/v1/models")
        except ReckonError as error:
            response = get_server_error(error)
            if not (self._default and response and response.status in _NO_LIST_STATUSES):
                raise
            document = []
        finally:
            seconds = time.monotonic() - start_time
            self._expiry_time = start_time + (seconds * _TTL_PER_FETCH_SECOND if seconds > _FAST_FETCH_SECONDS else 0)
        with self._server.faults():
            listings = parse_listings(document, self._server.connect_failure_count)
        self.listings = {listing.name: listing for listing in listings}
        self._was_default_listed |= self._default in self.listings

    def _only_model(self) -> str:
        models = [name for name, listing in self.listings.items() if not listing.parent]
        if len(models) != 1:
            raise InvalidRequestError(f"name a model (--model); the model server has {self._names()}")
        return models[0]

    def _names(self) -> str:
        return ", ".join(list(self.listings)[:8]) + (", ..." if len(self.listings) > 8 else "") or "none"
