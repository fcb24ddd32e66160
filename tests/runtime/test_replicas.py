import asyncio
import itertools
import socket
from collections import Counter
from contextlib import aclosing

import pytest
import trustme
from tests.support.cluster import free_ports
from tests.support.generation import sample
from tests.support.processes import service_process
from tests.support.waiting import until

from reckon import AsyncClient
from reckon.errors import InvalidRequestError, UnavailableError
from reckon_methods.generation import GenerationRequest, Message, Segment
from reckon_runtime.clients import RemoteGenerator
from reckon_runtime.peers import Peers
from reckon_runtime.replicas import Replicas
from reckon_runtime.settings import Settings


@pytest.fixture
def generator(stack):
    async def connect(address, **settings):
        peers = Peers(Settings(generation_address=address, **settings), [])
        return RemoteGenerator(await stack.enter_async_context(aclosing(peers)))

    return connect


@pytest.fixture
def replicas(scripted, serve):
    """Starts generation services, each with a model server of its own. Gives their address, and those servers."""

    async def start(count, *script, **behaviour):
        models = [await scripted(*script, **behaviour) for _ in range(count)]
        return ",".join([await serve("generation", base_url=model.url) for model in models]), models

    return start


async def test_a_name_is_followed_as_replicas_come_and_go(stack, scripted, generator, monkeypatch, tmp_path):
    authority, pem, [port] = trustme.CA(), tmp_path / "server.pem", free_ports(1)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("generation.test").private_key_and_cert_chain_pem.write_to_path(pem)
    models = {host: await scripted() for host in ("127.0.0.2", "127.0.0.3")}
    for host, model in models.items():
        started = service_process("generation", host=host, port=port, base_url=model.url, tls_cert=pem, tls_key=pem)
        await stack.enter_async_context(started)
    listed = ["127.0.0.2"]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (host, 0)) for host in listed])
    remote = await generator(f"dns:///generation.test:{port}", tls_ca=tmp_path / "ca.pem")

    async def until_calls_reach(*hosts):
        async with asyncio.timeout(30):
            while True:
                for model in models.values():
                    model.calls.clear()
                await asyncio.gather(*(sample(remote, f"question {number}") for number in range(20)))
                if tuple(host for host, model in models.items() if model.calls) == hosts:
                    return
                await asyncio.sleep(0.5)

    await until_calls_reach("127.0.0.2")
    listed.append("127.0.0.3")
    await until_calls_reach("127.0.0.2", "127.0.0.3")
    listed.remove("127.0.0.2")
    await until_calls_reach("127.0.0.3")


async def test_the_calls_of_one_request_stay_on_one_replica_even_through_the_judge(replicas, serve):
    address, models = await replicas(4)
    prm = await serve("prm", generation_address=address)
    async with AsyncClient(await serve("reasoner", generation_address=address, prm_address=prm)) as client:
        used = set()
        for _ in range(16):
            await client.solve("?", strategy="best-of", samples=2)
            [number] = [number for number, model in enumerate(models) if model.calls]
            assert len(models[number].calls) == 4
            models[number].calls.clear()
            used.add(number)
    assert len(used) > 1


async def test_a_burst_with_one_prompt_spills_over(replicas, generator):
    address, models = await replicas(4, delay=3600)
    remote = await generator(address)
    calls = [asyncio.ensure_future(sample(remote)) for _ in range(80)]
    await until(lambda: sum(len(model.calls) for model in models) == 80)
    assert 20 < max(len(model.calls) for model in models) <= 1.25 * 20 + 4
    for call in calls:
        call.cancel()


async def test_other_calls_take_turns(replicas, serve):
    address, models = await replicas(2)
    judges = ",".join([await serve("prm", generation_address=each) for each in address.split(",")])
    async with AsyncClient(await serve("reasoner", prm_address=judges)) as client:
        for _ in range(6):
            await client.score("?", ["A step."])
    assert [len(model.calls) for model in models] == [3, 3]


async def test_the_sdk_spreads_its_calls(replicas, serve):
    address, models = await replicas(2)
    reasoners = [await serve("reasoner", generation_address=each) for each in address.split(",")]
    async with AsyncClient(f"ipv4:{','.join(reasoners)}") as client, asyncio.timeout(30):
        while not all(model.calls for model in models):
            await client.solve("?", strategy="cot")


async def test_a_sample_goes_on_from_the_ids_that_were_read(replicas, generator):
    reply = "one two three four five six seven eight"
    # Whichever replica is first breaks off after three tokens.
    address, models = await replicas(
        2, lambda call: reply.removeprefix(call.prompt.rpartition("assistant\n")[2]), vocabulary={}, faults=["drop"]
    )
    remote = await generator(address)
    options = {"logprobs": True, "alternatives": 2, "return_prompt_token_ids": True, "temperature": 1, "seed": 5}
    resumed = await sample(remote, **options)
    broken, rest = sorted((model.calls[0].body for model in models), key=lambda body: len(body["prompt"]))
    assert rest["prompt"] == broken["prompt"] + resumed.token_ids[:3]
    assert (rest["max_tokens"], rest["seed"] != broken["seed"]) == (broken["max_tokens"] - 3, True)
    assert (resumed.text, resumed) == (reply, await sample(remote, **options))


async def test_a_sample_with_no_ids_is_drawn_again_whole(replicas, generator):
    replies = iter(["the first sample breaks off", "another sample altogether"])
    address, _ = await replicas(2, lambda call: next(replies), flavour="chat", faults=["drop"])
    sampled = await sample(await generator(address))
    assert (sampled.text, sampled.usage.calls) == ("another sample altogether", 1)


async def test_a_refusal_is_not_tried_elsewhere(replicas, generator):
    address, models = await replicas(2, faults=[(400, "no")])
    with pytest.raises(InvalidRequestError):
        await sample(await generator(address))
    assert not any(model.calls for model in models)


async def test_with_every_replica_lost_the_error_comes_through(replicas, generator):
    address, models = await replicas(2, faults=["drop"] * 9, flavour="chat")
    with pytest.raises(UnavailableError, match="broke off"):
        await sample(await generator(address))
    assert Counter(len(model.calls) for model in models) == {1: 2}


async def test_the_sdk_does_not_repeat_what_a_server_has_refused(deploy):
    client, model = await deploy(names=("prm", "generation"), faults=["garbage"] * 9)
    with pytest.raises(UnavailableError, match="malformed"):
        await client.score("?", ["A step."])
    assert len(model.calls) == 1


@pytest.mark.parametrize("address", ["127.0.0.1:1,", "dns:///localhost", "dns:///localhost:1,127.0.0.1:2"])
async def test_a_bad_address_is_named(generator, address):
    with pytest.raises(InvalidRequestError, match="generation_address"):
        await sample(await generator(address))


async def test_affinity_halves_the_prompt_tokens_that_four_replicas_read(replicas, generator, monkeypatch):
    """The cache is simulated: a replica reads what no earlier prompt of its own began with."""
    address, models = await replicas(4, ["A step."], vocabulary={})
    remote = await generator(address)

    async def read_for_trajectories():
        for number in range(8):
            messages, reply = (Message("user", f"{number}: " + "word " * 100),), ()
            for _ in range(4):
                chunks = [chunk async for chunk in remote.generate(GenerationRequest(9, messages, reply=reply))]
                reply += (*(Segment(each.text, each.token_ids, True) for each in chunks), Segment("Output: 42"))
        read = 0
        for model in models:
            prompts = [tuple(call.body["prompt"]) for call in model.calls]
            read += len({prompt[: end + 1] for prompt in prompts for end in range(len(prompt))})
            model.calls.clear()
        return read

    with_affinity, turns = await read_for_trajectories(), itertools.count()
    monkeypatch.setattr(Replicas, "choose", lambda self, *_: self.all[next(turns) % 4])
    assert with_affinity * 2 < await read_for_trajectories()
