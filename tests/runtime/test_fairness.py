"""A light request finishes while heavy requests are blocked, so no test here depends on a timing."""

import asyncio
from contextlib import aclosing

import aiohttp
import grpc
import pytest
from prometheus_client import REGISTRY
from tests.support.model_server import ScriptedServer
from tests.support.waiting import until

from reckon import AsyncClient
from reckon.errors import InvalidRequestError
from reckon.v1 import generation_pb2, generation_pb2_grpc
from reckon_cli import services
from reckon_generation.batch_limiter import BatchLimitedEngine
from reckon_methods.concurrency import cancel
from reckon_methods.errors import InputError
from reckon_methods.fair_share import current_request_id
from reckon_methods.generation import NO_TOKEN_LIMIT, Chunk, GenerationRequest, Message, Usage
from reckon_methods.problem import Problem
from reckon_reasoner import requests
from reckon_runtime.prompt_budget import MAX_PROMPT_BYTES_IN_FLIGHT
from reckon_runtime.settings import Settings

QUESTION = [{"role": "user", "content": "?"}]


class BlockingServer(ScriptedServer):
    """Holds each call whose prompt contains HEAVY until `released` is set."""

    blocked_count = 0

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.released = asyncio.Event()

    async def _stream(self, request, call, events):
        if "HEAVY" in call.prompt and not self.released.is_set():
            self.blocked_count += 1
            await self.released.wait()
        return await super()._stream(request, call, events)


@pytest.fixture(params=["one process", "separate services"])
def deploy_blocking(request, stack, serve):
    """Returns a client, the model server and a function that starts a background request."""

    async def start(flavour="vllm", context_length=2048, **settings):
        model = await stack.enter_async_context(
            BlockingServer(flavour=flavour, context_length=context_length).running()
        )
        settings["base_url"], names = model.url, ["reasoner", "navigator", "prm", "generation", "sandbox"]
        if request.param == "separate services":
            settings |= {f"{name}_address": await serve(name, **settings) for name in ("generation", "sandbox")}
            names = names[:3]
        client = await stack.enter_async_context(AsyncClient(await serve(*names, **settings), timeout=120))
        tasks = []
        stack.push_async_callback(cancel, tasks)

        def start_request(coroutine):
            tasks.append(asyncio.ensure_future(coroutine))
            return tasks[-1]

        return client, model, start_request

    return start


async def test_light_request_passes_votes_that_fill_the_model_connections(deploy_blocking, flavour):
    client, model, start_request = await deploy_blocking(flavour, model_connections=64)
    votes = [start_request(client.solve("HEAVY", strategy="vote", samples=128, confidence=1, seed=1)) for _ in "ab"]
    await until(lambda: model.blocked_count >= 56)
    for strategy in ("cot", "vote", "auto"):
        assert (await client.solve("light", strategy=strategy)).answer == "42"
    assert model.blocked_count < 64
    model.released.set()
    assert [solution.answer for solution in await asyncio.gather(*votes)] == ["42", "42"]


async def test_light_requests_pass_snippets_that_fill_the_sandbox(deploy_blocking):
    client, _, start_request = await deploy_blocking(max_concurrent=4)
    sleepers = [start_request(client.execute("import time; time.sleep(600)", timeout=600)) for _ in range(8)]
    await until(lambda: REGISTRY.get_sample_value("reckon_rpc_queued", {"service": "sandbox"}) >= 6)
    assert "seccomp" in (await client.describe_sandbox()).walls
    assert (await client.solve("Is 7 prime? Answer yes or no.", strategy="auto")).answer
    assert (await client.execute("6 * 7")).stdout == "42\n"
    assert not any(sleeper.done() for sleeper in sleepers)


async def test_metadata_calls_pass_a_full_queue(stack):
    model = await stack.enter_async_context(BlockingServer().running())
    settings = Settings(base_url=model.url, port=0, http_port=0, max_concurrent=1, max_queued=0, model_connections=1)
    hosted = await stack.enter_async_context(services.start(["reasoner", "generation", "prm"], settings, public=True))
    client = await stack.enter_async_context(AsyncClient(hosted.address, timeout=120))
    tasks = [client.solve("HEAVY", strategy="cot"), client.score("HEAVY", ["a step"])]
    tasks = list(map(asyncio.ensure_future, tasks))
    stack.push_async_callback(cancel, tasks)
    for service in ("reasoner", "prm"):
        await until(lambda service=service: REGISTRY.get_sample_value("reckon_rpc_running", {"service": service}))
    await until(lambda: model.blocked_count)
    assert (await client.describe()).name == "scripted"
    assert await client.default_prm() == "judge"
    async with aiohttp.ClientSession() as session:
        assert (await session.get(f"{hosted.base_url}/models")).status == 200


async def test_embedded_batch_keeps_slots_for_a_new_request():
    started = []

    class Engine:
        async def generate(self, request):
            started.append(current_request_id.get())
            yield Chunk("", Usage())

    engine, streams = BatchLimitedEngine(Engine(), 16), []
    for request_id in ["heavy"] * 32 + ["light"]:
        current_request_id.set(request_id)
        stream = engine.generate(GenerationRequest(1))
        streams.append((stream, asyncio.ensure_future(anext(stream))))
    await streams[-1][1]
    assert started == ["heavy"] * 14 + ["light"]
    await cancel([task for _, task in streams])
    for stream, _ in streams:
        await stream.aclose()


async def test_samples_of_a_long_question_run_within_the_prompt_budget(deploy_blocking):
    client, model, start_request = await deploy_blocking("chat", context_length=10**6)
    question = "HEAVY " + "x" * 700_000
    max_in_flight = MAX_PROMPT_BYTES_IN_FLIGHT // len(question)
    vote = start_request(client.solve(question, strategy="vote", samples=24, confidence=1, seed=1))
    await until(lambda: model.blocked_count >= max_in_flight)
    assert (await client.solve("light " + "x" * 700_000, strategy="cot")).answer == "42"
    assert model.blocked_count == max_in_flight
    model.released.set()
    assert (await vote).answer == "42"


@pytest.mark.parametrize("field", ["model", "adapter", "prm"])
def test_long_name_is_rejected_before_samples_copy_it(field):
    with pytest.raises(InputError, match=f"bad {field}: must have at most 4,096"):
        requests.job({field: "x" * 4097}, [Message("user", "?")])


def test_samples_share_the_prompt_of_a_long_question():
    first, second = (Problem("x" * 700_000).prompt("Solve: {question}") for _ in range(2))
    assert first[-1].content is second[-1].content


@pytest.fixture
async def capped_server(stack, scripted):
    model = await scripted(lambda call: f"\\boxed{{{len(model.calls)}}}" if "BRIEF" in call.prompt else LONG_REPLY)
    settings = Settings(base_url=model.url, port=0, http_port=0, max_samples=3, max_request_tokens=200)
    hosting = services.start(["reasoner", "generation", "navigator", "prm"], settings, public=True)
    return await stack.enter_async_context(hosting), model


LONG_REPLY = " ".join(f"w{index}" for index in range(500))


async def test_caps_apply_over_grpc(capped_server):
    hosted, model = capped_server
    async with AsyncClient(hosted.address) as client:
        for options in ({"strategy": "vote", "samples": 4}, {"strategy": "tree", "beam": 4}):
            with pytest.raises(InvalidRequestError, match="at most 3, this server's max_samples"):
                await client.solve("BRIEF", **options)
        assert not model.calls
        assert (await client.solve("BRIEF", strategy="vote")).usage.calls == 3
        for max_tokens, expected in ((None, 200), (10**6, 200), (50, 50)):
            solution = await client.solve("long", strategy="vote", max_tokens=max_tokens)
            assert solution.status == "budget_exhausted"
            assert expected / 2 < solution.usage.output_tokens <= expected


async def test_caps_apply_over_http(capped_server):
    hosted, _ = capped_server
    async with aiohttp.ClientSession() as session:

        async def post_chat(**fields):
            body = {"model": "reckon/vote", "messages": QUESTION} | fields
            return await (await session.post(f"{hosted.base_url}/chat/completions", json=body)).json()

        assert (await post_chat(samples=4))["error"]["param"] == "samples"
        assert 100 < (await post_chat(max_tokens=10**6, reasoning_effort="high"))["usage"]["completion_tokens"] <= 200
        assert "200,000 values" in (await post_chat(metadata=[[]] * 200_000))["error"]["message"]


async def test_caps_apply_to_direct_generation(capped_server):
    hosted, _ = capped_server
    async with grpc.aio.insecure_channel(hosted.address) as channel:

        async def count_tokens(**fields):
            request = generation_pb2.GenerateRequest(messages=[{"role": "ROLE_USER", "content": "?"}], **fields)
            async with aclosing(aiter(generation_pb2_grpc.GenerationServiceStub(channel).Generate(request))) as stream:
                return sum([len(piece.token_ids) async for response in stream for piece in response.pieces])

        assert await count_tokens(n=2, max_tokens=NO_TOKEN_LIMIT) == 200
        for fields, setting in (
            ({"n": 4, "max_tokens": 1}, "max_samples"),
            ({"n": 3, "max_tokens": 99}, "max_request"),
        ):
            with pytest.raises(grpc.aio.AioRpcError, match=setting):
                await count_tokens(**fields)
