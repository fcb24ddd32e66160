"""Keeps finished samples on disk, so that evaluation and training reuse them."""

import asyncio
import gzip
import logging
import os
import re
import threading
import uuid
import zlib
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from prometheus_client import Counter
from pydantic import BaseModel, TypeAdapter

from reckon.errors import NotFoundError, UnavailableError
from reckon_generation.identity import ModelProber
from reckon_methods.generation import Chunk, GenerationRequest, Generator, ModelInfo
from reckon_methods.model_identity import ModelIdentity, find_difference
from reckon_methods.storage import fingerprint, write_atomically

logger = logging.getLogger(__name__)

_LOOKUPS = Counter("reckon_generation_cache_lookups", "Samples looked for on disk.", ["outcome"])
# How long ago a server's weights may have been confirmed: before a sample is replayed, and before one is stored.
_HIT_MAX_AGE_SECONDS, _MISS_MAX_AGE_SECONDS = 1, 300
_ENTRY_PATH = re.compile(r"([0-9a-f]{2})/\1[0-9a-f]{30}\.json(\.gz)?")
_BLOCK_BYTES = 4096
_EVICTION_TARGET = 0.9


@dataclass(frozen=True)
class _Entry:
    format_version: Literal[1]
    chunks: list[Chunk]


_ENTRY = TypeAdapter(_Entry)


class _Epoch(BaseModel):
    """The time during which a server had one set of weights under a name. Its id is part of each sample's key."""

    format_version: Literal[1] = 1
    id: str
    identity: ModelIdentity
    is_first: bool
    """Only the first epoch reads the uncompressed entries, which were stored with no identity."""


class CachedEngine:
    """A hit replays the sample with its usage: cached tokens still count as spent."""

    def __init__(self, engine: Generator, prober: ModelProber, directory: Path, max_mb: int) -> None:
        self._engine = engine
        self._prober = prober
        self._directory = directory
        self._size_limit = _SizeLimit(directory, max_mb << 20)
        self._epochs: dict[str, tuple[ModelIdentity, _Epoch]] = {}

    async def describe(self, model: str, adapter: str = "") -> ModelInfo:
        return await self._engine.describe(model, adapter)

    async def generate(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        # The seed is the sample's number. Without one, the caller wants a new sample each time.
        is_repeatable = request.seed is not None or not (request.temperature or request.default_sampling)
        paths = await self._get_paths(request, _MISS_MAX_AGE_SECONDS) if is_repeatable else []
        if paths:
            stored = await asyncio.to_thread(_load, *paths)
            if stored and paths != (paths := await self._get_paths(request, _HIT_MAX_AGE_SECONDS)):
                stored = []
            _LOOKUPS.labels("hit" if stored else "miss").inc()
            if stored:
                for chunk in stored:
                    yield chunk
                return
        chunks = []
        try:
            async with aclosing(self._engine.generate(request)) as sample:
                async for chunk in sample:
                    chunks.append(chunk)
                    yield chunk
        except (UnavailableError, NotFoundError):
            self._prober.expire_identities()
            raise
        if paths:
            await asyncio.to_thread(lambda: self._size_limit.add_bytes(_store(paths[0], chunks)))

    async def _get_paths(self, request: GenerationRequest, max_age: float) -> list[Path]:
        """Return the file to store the sample in, then any other to look in; none if the weights are in doubt."""
        model = await self.describe(request.model, request.adapter)
        is_sampled = request.temperature or request.default_sampling
        settings = asdict(replace(request, model="", seed=request.seed if is_sampled else None))
        for name in ("picks", "default_sampling"):  # stored keys were made without these
            if not settings[name]:
                del settings[name]
        key = fingerprint(model.fingerprint, settings)
        names = [f"{key}.json.gz", f"{key}.json"]
        if identity := await self._prober.identify_model(model.name, request.adapter, max_age):
            epoch = self._get_epoch(model.fingerprint, identity)
            if epoch.identity.is_conclusive and not identity.is_conclusive:
                return []
            names = [f"{fingerprint(key, epoch.id)}.json.gz", *(names[1:] if epoch.is_first else ())]
        return [self._directory / name[:2] / name for name in names]

    def _get_epoch(self, model_fingerprint: str, identity: ModelIdentity) -> _Epoch:
        """An epoch that has ended never returns, since samples of the next weights may have been stored in it."""
        known = self._epochs.get(model_fingerprint)
        if known and known[0] is identity:
            return known[1]
        path = self._directory / f"{model_fingerprint}.epoch.json"
        stored: _Epoch | None
        try:
            stored = _Epoch.model_validate_json(path.read_bytes())
        except (OSError, ValueError):
            stored = known[1] if known else None
        epoch = stored
        if epoch is None or find_difference(epoch.identity, identity):
            epoch = _Epoch(id=uuid.uuid4().hex, identity=identity, is_first=not (stored or os.path.lexists(path)))
        elif not epoch.identity.is_conclusive:
            epoch = epoch.model_copy(update={"identity": identity})
        if epoch != stored:
            _write_file(path, epoch.model_dump_json())
        self._epochs[model_fingerprint] = identity, epoch
        return epoch


class _SizeLimit:
    """Evicts the least recently used entries. Other files in the directory are neither counted nor deleted."""

    def __init__(self, directory: Path, max_bytes: int) -> None:
        self._directory = directory
        self._target_bytes = int(max_bytes * _EVICTION_TARGET)
        self._headroom_bytes = max_bytes - self._target_bytes
        self._bytes_until_scan = 0
        self._lock = threading.Lock()

    def add_bytes(self, size: int) -> None:
        """Count a new entry. The directory is scanned at intervals, since other processes may write to it too."""
        with self._lock:
            self._bytes_until_scan -= _round_to_blocks(size)
            if self._bytes_until_scan >= 0:
                return
            self._bytes_until_scan = self._headroom_bytes
        self._evict_entries()

    def _evict_entries(self) -> None:
        entries = []
        for path in self._directory.glob("??/*.json*"):
            if _ENTRY_PATH.fullmatch(f"{path.parent.name}/{path.name}"):
                with suppress(OSError):
                    status = path.stat()
                    entries.append((status.st_mtime_ns, _round_to_blocks(status.st_size), str(path)))
        total_bytes = 0
        for _, size, name in sorted(entries, reverse=True):
            total_bytes += size
            if total_bytes > self._target_bytes:
                with suppress(OSError):
                    Path(name).unlink()


def _round_to_blocks(size: int) -> int:
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES


def _load(*paths: Path) -> list[Chunk]:
    for path in paths:
        with suppress(OSError, ValueError, EOFError, zlib.error):  # a damaged entry counts as a missing one
            document = path.read_bytes()
            chunks = _ENTRY.validate_json(gzip.decompress(document) if path.suffix == ".gz" else document).chunks
            with suppress(OSError):  # the cache may be read-only
                os.utime(path)
            return chunks
    return []


def _store(path: Path, chunks: list[Chunk]) -> int:
    """Return the entry's size in bytes."""
    content = gzip.compress(_ENTRY.dump_json(_Entry(1, chunks), exclude_defaults=True), compresslevel=6)
    _write_file(path, content)
    return len(content)


def _write_file(path: Path, content: str | bytes) -> None:
    try:
        write_atomically(path, content, durable=False)
    except OSError as error:
        logger.warning("cannot write to the generation cache: %s", error.strerror)
