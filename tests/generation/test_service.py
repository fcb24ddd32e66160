import grpc
import pytest

from reckon.v1 import common_pb2
from reckon.v1 import generation_pb2 as pb
from reckon.v1.generation_pb2_grpc import GenerationServiceStub

QUESTION = [common_pb2.Message(role=common_pb2.ROLE_USER, content="?")]


@pytest.fixture
def generation(stack, scripted, serve):
    async def start(flavour="chat", **settings):
        server = await scripted(lambda call: f"seed {call.body.get('seed')}", flavour=flavour)
        address = await serve("generation", base_url=server.url, **settings)
        stub = GenerationServiceStub(await stack.enter_async_context(grpc.aio.insecure_channel(address)))

        async def generate(**fields):
            samples = {}
            async for response in stub.Generate(pb.GenerateRequest(**{"messages": QUESTION, "max_tokens": 9} | fields)):
                for piece in response.pieces:
                    text, _ = samples.get(piece.index, ("", 0))
                    samples[piece.index] = text + piece.text, piece.usage.output_tokens
            return [samples[index] for index in sorted(samples)]

        return generate, server

    return start


async def test_n_samples_from_a_server_that_gives_one_choice(generation, flavour):
    generate, _ = await generation(flavour)
    assert await generate(n=4, seed=10, temperature=1) == [(f"seed {seed}", 3) for seed in range(10, 14)]


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": []},
        {"prompt_token_ids": [1]},
        {"max_tokens": 0},
        {"temperature": float("nan")},
        {"top_p": 2},
        {"n": 129},
        {"stop": [""]},
        {"stop": list("abcde")},
        {"messages": [common_pb2.Message(content="no role")]},
    ],
)
async def test_bad_requests_are_refused(generation, fields):
    generate, server = await generation()
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await generate(**fields)
    assert refusal.value.code() is grpc.StatusCode.INVALID_ARGUMENT
    assert not server.calls


async def test_the_cache_replays_a_sample_with_its_cost(generation, tmp_path):
    generate, server = await generation(generation_cache=tmp_path)
    first = await generate(seed=1, temperature=1)
    assert await generate(seed=1, temperature=1) == first == [("seed 1", 3)]
    assert len(server.calls) == 1
    for other in (
        {"seed": 2},
        {"temperature": 0.5},
        {"max_tokens": 8},
        {"stop": ["x"]},
        {"seed": None},
        {"seed": None},
    ):
        before = len(server.calls)
        await generate(**{"seed": 1, "temperature": 1} | other)
        assert len(server.calls) == before + 1


async def test_the_cache_keeps_models_apart_and_survives_damage(generation, tmp_path):
    generate, server = await generation(generation_cache=tmp_path)
    await generate()
    [entry] = tmp_path.glob("*/*.json.gz")
    entry.write_bytes(entry.read_bytes()[:40])
    assert await generate() == [("seed None", 3)]
    assert len(server.calls) == 2
    generate, other = await generation(generation_cache=tmp_path)
    await generate()
    assert len(other.calls) == 1


async def test_a_broken_stream_is_not_cached(generation, tmp_path):
    generate, server = await generation(generation_cache=tmp_path)
    server.faults.append("drop")
    with pytest.raises(grpc.aio.AioRpcError):
        await generate()
    assert not list(tmp_path.glob("*/*"))
