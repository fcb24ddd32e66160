import asyncio
from contextlib import AsyncExitStack

import aiohttp
import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tests.support.model_server import ScriptedServer
from tests.support.waiting import until

from reckon_cli import services
from reckon_runtime.settings import Settings

NAMES = ("", "liveness", "reckon.v1.ReasonerService", "reckon.v1.GenerationService", "reckon.v1.NavigatorService")


async def list_serving(address):
    async with grpc.aio.insecure_channel(address) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check
        statuses = {name: (await check(health_pb2.HealthCheckRequest(service=name))).status for name in NAMES}
    return [name for name, status in statuses.items() if status == health_pb2.HealthCheckResponse.SERVING]


async def test_readiness_follows_the_model_server_and_liveness_does_not(stack, unused_tcp_port):
    session = await stack.enter_async_context(aiohttp.ClientSession())
    async with AsyncExitStack() as model_stack:
        model = await model_stack.enter_async_context(ScriptedServer(flavour="chat").running())
        settings = Settings(base_url=model.url, port=0, http_port=0, health_port=unused_tcp_port, token="secret")
        hosting = services.start(["reasoner", "generation", "navigator"], settings, public=True)
        hosted = await stack.enter_async_context(hosting)
        addresses = hosted.address, f"127.0.0.1:{unused_tcp_port}"
        health_url = hosted.base_url.replace("/v1", "/health")
        for address in addresses:
            assert await list_serving(address) == list(NAMES)
        assert (await session.get(health_url)).status == 200
    for address in addresses:
        assert await list_serving(address) == ["liveness", "reckon.v1.NavigatorService"]
    response = await session.get(health_url)
    assert (response.status, await response.json()) == (503, {"status": "unavailable"})
    response = await session.get(health_url, headers={"Authorization": "Bearer secret"})
    assert model.url in (await response.json())["cause"]


async def test_start_waits_for_the_model_server_until_cancelled(stack, unused_tcp_port, caplog):
    settings = Settings(base_url=f"http://127.0.0.1:{unused_tcp_port}/v1", port=0)
    hosting = services.start(["generation"], settings, public=True, wait_for_model_server=True)
    starting = asyncio.ensure_future(stack.enter_async_context(hosting))
    await until(lambda: "waiting for the model server" in caplog.text)
    assert starting.cancel()
    await asyncio.wait([starting])
    assert starting.cancelled()
