"""Gives vLLM the weights that a request names, when it first needs them. Nothing is pushed to a replica."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from reckon.errors import NotFoundError, ReckonError, UnsupportedError
from reckon_generation.adapters import Adapter
from reckon_methods.storage import fingerprint
from reckon_runtime.model_server import ModelServer, RefusedError

_MOST_LOADED = 8
_SWAPPED = "reckon:"


def label(adapter: Adapter) -> str:
    """Follows the files, since vLLM keys its prefix cache by an adapter's name and path."""
    return f"{adapter.folder.name}-{fingerprint(str(adapter.folder), adapter.version)[:12]}"


class Loras:
    """Keeps the most recently used adapters loaded."""

    def __init__(self, server: ModelServer) -> None:
        self._server = server
        self._loaded: dict[str, None] = {}
        self._users: Counter[str] = Counter()
        self._loading = asyncio.Lock()

    @asynccontextmanager
    async def holding(self, adapter: Adapter) -> AsyncIterator[None]:
        """If vLLM then does not know the adapter, it has restarted, and the next request loads it again."""
        name = label(adapter)
        self._users[name] += 1
        try:
            if name not in self._loaded:
                await self._load(name, adapter)
            self._loaded[name] = self._loaded.pop(name, None)
            yield
        except NotFoundError:
            self._loaded.pop(name, None)
            raise
        finally:
            self._users -= Counter([name])

    async def _load(self, name: str, adapter: Adapter) -> None:
        async with self._loading:
            if name in self._loaded:
                return
            try:
                await self._server.order("/v1/load_lora_adapter", {"lora_name": name, "lora_path": str(adapter.folder)})
            except RefusedError as error:
                if "already been loaded" not in error.response.message:  # by another replica, or before a restart
                    needs = "--enable-lora, VLLM_ALLOW_RUNTIME_LORA_UPDATING=1 and the artifact folder at the same path"
                    cause = f"{error}; it needs {needs}" if error.response.status == 404 else error
                    raise UnsupportedError(f"cannot load the adapter {adapter.folder.name!r}: {cause}") from None
            self._loaded[name] = None
            while len(self._loaded) > _MOST_LOADED and (idle := [n for n in self._loaded if not self._users[n]]):
                del self._loaded[idle[0]]
                with suppress(ReckonError):
                    await self._server.order("/v1/unload_lora_adapter", {"lora_name": idle[0]})


class Checkpoints:
    """Replaces all of the model's weights. Samples under way finish first, on the weights that they began with."""

    def __init__(self, server: ModelServer) -> None:
        self._server = server
        self._turn = asyncio.Lock()
        self._users = 0
        self._idle = asyncio.Event()
        self._idle.set()
        self._swap: asyncio.Future[None] | None = None

    @asynccontextmanager
    async def holding(self, checkpoint: Adapter | None, base: str) -> AsyncIterator[None]:
        """With no checkpoint, the weights at `base`, which vLLM started with."""
        path, version = (str(checkpoint.folder), _SWAPPED + label(checkpoint)) if checkpoint else (base, "")
        async with self._turn:
            if self._swap and not self._swap.done():
                await asyncio.wait([self._swap])
            if await self._version() != version:
                await self._idle.wait()
                self._swap = asyncio.ensure_future(self._reload(path, version))
                await asyncio.shield(self._swap)  # a caller that hangs up must not leave vLLM paused
            self._users += 1
            self._idle.clear()
        try:
            yield
        finally:
            self._users -= 1
            if not self._users:
                self._idle.set()

    async def _version(self) -> str:
        """vLLM is asked every time: after a restart it would answer from its first weights without a word."""
        try:
            with self._server.faults():
                version = str((await self._server.fetch("/weight_info"))["weight_version"])
        except NotFoundError:  # outside development mode, where its weights cannot change
            return ""
        return version if version.startswith(_SWAPPED) else ""

    async def _reload(self, path: str, version: str) -> None:
        order = self._server.order
        try:
            await order("/update_weight_version", {"new_version": f"{_SWAPPED}unfinished"})
            await order("/pause?mode=abort&clear_cache=true", {})
            try:
                await order("/collective_rpc", {"method": "reload_weights", "kwargs": {"weights_path": path}})
            finally:
                await order("/resume", {})
            await order("/update_weight_version", {"new_version": version or "default"})
        except RefusedError as error:
            hint = "; it needs VLLM_SERVER_DEV_MODE=1" if error.response.status == 404 else ""
            raise UnsupportedError(f"cannot swap the model's weights: {error}{hint}") from None
