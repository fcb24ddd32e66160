"""The methods' protocols, over gRPC."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import fields

from reckon.enums import name_of
from reckon.v1 import generation_pb2, prm_pb2, sandbox_pb2
from reckon.v1.generation_pb2_grpc import GenerationServiceStub
from reckon.v1.prm_pb2_grpc import PrmServiceStub
from reckon.v1.sandbox_pb2_grpc import SandboxServiceStub
from reckon_methods.execution import Execution
from reckon_methods.generation import Chunk, GenerationRequest, ModelInfo
from reckon_methods.scoring import Scores
from reckon_runtime import wire
from reckon_runtime.call import current_call
from reckon_runtime.peers import Peers
from reckon_runtime.prompt_budget import count_text_bytes, generate_within_budget, reserve_prompt_bytes
from reckon_runtime.service import FAN_OUT


class RemoteGenerator:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers

    async def describe(self, model: str, adapter: str = "") -> ModelInfo:
        if self._peers.generator:
            return await self._peers.generator.describe(model, adapter)
        request = generation_pb2.DescribeModelRequest(model=model, adapter=adapter)
        info = await self._peers.unary("generation", GenerationServiceStub, "DescribeModel", request)
        return ModelInfo(**{field.name: getattr(info, field.name) for field in fields(ModelInfo)})

    async def probe_model(self, model: str, adapter: str = "") -> str:
        """Return the identity of a model server's weights as JSON, or "" for the embedded engine."""
        request = generation_pb2.DescribeModelRequest(model=model, adapter=adapter, probe=True)
        return str((await self._peers.unary("generation", GenerationServiceStub, "DescribeModel", request)).identity)

    def generate(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        return generate_within_budget(self._peers.generator.generate if self._peers.generator else self._call, request)

    async def _call(self, request: GenerationRequest) -> AsyncGenerator[Chunk]:
        # The calls for one request share prefixes. In a training job, so do those that continue one prompt.
        call = current_call.get(None)
        trajectory = call.request_id if call else request.messages or request.prompt_token_ids
        message = wire.request_to_proto(request)
        stream = self._peers.stream("generation", GenerationServiceStub, "Generate", message, trajectory)
        async with aclosing(stream) as responses:
            async for response in responses:
                for piece in response.pieces:
                    yield wire.chunk_from_proto(piece)


class RemoteExecutor:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers

    async def execute(self, code: str, timeout: float | None = None) -> Execution:
        request = sandbox_pb2.ExecuteRequest(code=code, timeout_seconds=timeout)
        response = await self._peers.unary("sandbox", SandboxServiceStub, "Execute", request)
        status = name_of(sandbox_pb2.ExecutionStatus, response.status)
        return Execution(status, response.stdout, response.stderr, response.seconds)


class RemoteScorer:
    def __init__(self, peers: Peers, prm: str, model: str) -> None:
        self._peers = peers
        self._prm = prm
        self._model = model

    async def score(self, question: str, steps: Sequence[str], scored_steps: int = 0) -> Scores:
        prompt_count = min(len(steps) - scored_steps, FAN_OUT)  # the judge builds one prompt for each step
        async with reserve_prompt_bytes("prm", prompt_count * count_text_bytes([question, *steps])):
            request = prm_pb2.ScoreRequest(
                question=question, steps=steps, prm=self._prm, model=self._model, scored_steps=scored_steps
            )
            response = await self._peers.unary("prm", PrmServiceStub, "Score", request)
        return Scores(tuple(response.scores), wire.usage_from_proto(response.usage))
