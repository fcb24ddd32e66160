"""The generation service's gRPC face."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import asdict, replace
from functools import partial

from reckon.errors import InvalidRequestError
from reckon.v1 import generation_pb2 as pb
from reckon_generation.batch_limiter import BatchLimitedEngine
from reckon_generation.cache import CachedEngine
from reckon_generation.engines import check_readiness, open_engine
from reckon_generation.front import Front
from reckon_generation.identity import ModelProber
from reckon_methods.concurrency import gather, relay
from reckon_methods.generation import NO_TOKEN_LIMIT, GenerationRequest, Generator
from reckon_methods.promotions import Promotions
from reckon_runtime import wire
from reckon_runtime.admission import Admission
from reckon_runtime.peers import Peers
from reckon_runtime.prompt_budget import generate_within_budget
from reckon_runtime.request_limits import DEFAULT_LIMITS, RequestLimits
from reckon_runtime.service import FAN_OUT, Service
from reckon_runtime.settings import Settings

# Then the samples wait for the caller to read. A piece takes about a kilobyte, and a vote makes up to 128 calls.
_MAX_UNSENT_PIECES = 256
_SEEDS = 2**63  # servers take a signed 64-bit seed


class GenerationServicer:
    def __init__(
        self, engine: Generator, limits: RequestLimits = DEFAULT_LIMITS, prober: ModelProber | None = None
    ) -> None:
        self._engine = engine
        self._prober = prober or ModelProber(engine)
        self._limits = limits

    async def DescribeModel(self, request: pb.DescribeModelRequest) -> pb.DescribeModelResponse:
        model = await self._engine.describe(request.model, request.adapter)
        identity = await self._prober.identify_model_as_json(model.name, model.adapter) if request.probe else ""
        return pb.DescribeModelResponse(**asdict(model), identity=identity)

    def Generate(self, message: pb.GenerateRequest) -> AsyncGenerator[pb.GenerateResponse]:
        sample_count = message.n or 1
        request = self._apply_limits(wire.request_from_proto(message), sample_count)
        send_window = asyncio.Semaphore(_MAX_UNSENT_PIECES)

        async def sample(index: int, send: Callable[[pb.Piece], None]) -> None:
            seed = None if request.seed is None else (request.seed + index) % _SEEDS
            async with aclosing(generate_within_budget(self._engine.generate, replace(request, seed=seed))) as chunks:
                async for chunk in chunks:
                    await send_window.acquire()
                    send(wire.chunk_to_proto(chunk, index))

        async def samples(send: Callable[[pb.Piece], None]) -> None:
            await gather(sample(index, send) for index in range(sample_count))

        def combine_pieces(pieces: list[pb.Piece]) -> list[pb.GenerateResponse]:
            for _ in pieces:
                send_window.release()
            return [pb.GenerateResponse(pieces=pieces)]

        return relay(samples, combine_pieces)

    def _apply_limits(self, request: GenerationRequest, sample_count: int) -> GenerationRequest:
        """An explicit max_tokens is rejected and not lowered, which would truncate a training job's rollouts."""
        if sample_count > self._limits.max_samples:
            raise InvalidRequestError(f"n must be at most {self._limits.max_samples}, this server's max_samples")
        if (token_cap := self._limits.max_tokens) is None:
            return request
        if request.max_tokens >= NO_TOKEN_LIMIT:
            request = replace(request, max_tokens=max(token_cap // sample_count, 1))
        if request.max_tokens * sample_count > token_cap:
            raise InvalidRequestError(f"n * max_tokens must be at most {token_cap}, this server's max_request_tokens")
        return request


@asynccontextmanager
async def open_services(settings: Settings, peers: Peers) -> AsyncIterator[list[Service]]:
    async with open_engine(settings, peers.wait_for_model_server) as engine:
        peers.engine = engine
        shares_batch = peers.is_public and not settings.base_url
        limited = BatchLimitedEngine(engine, settings.max_batch) if shares_batch else engine
        prober, cache = ModelProber(engine), settings.generation_cache
        cached = CachedEngine(limited, prober, cache, settings.generation_cache_mb) if cache else limited
        generator = peers.generator = Front(cached, Promotions(settings.artifacts / "adapters"))
        admission = Admission("generation", settings.max_concurrent * 4, settings.max_queued * FAN_OUT)
        servicer = GenerationServicer(generator, RequestLimits.from_settings(settings), prober)
        descriptor = pb.DESCRIPTOR.services_by_name["GenerationService"]
        yield [Service(descriptor, servicer, admission, check_readiness=partial(check_readiness, engine))]
