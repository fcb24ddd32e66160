"""Unlisted models, restarts of the server, and readiness."""

import asyncio

import pytest
from tests.support.chat_server import MockChatServer, make_error
from tests.support.generation import sample
from tests.support.waiting import until

from reckon.errors import NotFoundError, UnavailableError, UnsupportedError
from reckon_generation import catalogue, engines
from reckon_generation.engines import check_readiness, open_engine
from reckon_methods.generation import ContextFullError
from reckon_runtime.settings import Settings


@pytest.fixture(autouse=True)
def ignore_machine_load(monkeypatch):
    monkeypatch.setattr(catalogue, "_FAST_FETCH_SECONDS", 60)
    monkeypatch.setattr(catalogue, "_MAX_WAIT_SECONDS", 60)
    monkeypatch.setattr("reckon_generation.server_engine._READINESS_TIMEOUT_SECONDS", 60)


@pytest.mark.parametrize(
    "models",
    [
        {"data": [{"id": "gpt-4o"}, {"id": "o4-mini"}]},
        {"data": None},
        {"object": "list"},
        (200, [{"id": "other"}]),
        (200, []),
        make_error(404, "Resource not found"),
        make_error(403, "Missing scopes: api.model.read"),
    ],
)
async def test_configured_model_is_trusted(start_chat, models):
    engine, server = await start_chat(models=models, settings={"model": "mine"})
    await check_readiness(engine)
    assert (await engine.describe("")).name == "mine"
    assert (await sample(engine, model="mine")).stop_reason == "end"
    assert server.bodies[0]["model"] == "mine"


@pytest.mark.parametrize("models", [[{"id": "only", "context_length": 512}], [{"name": "only", "context_window": 512}]])
async def test_bare_array_is_a_model_list(start_chat, models):
    engine, _ = await start_chat(models=(200, models))
    info = await engine.describe("")
    assert (info.name, info.context_length) == ("only", 512)


async def test_empty_list_asks_for_a_model(start_chat):
    with pytest.raises(UnsupportedError, match="lists no models; set --model"):
        await start_chat(models={"data": None})


async def test_wrong_model_name_lists_the_servers_models(start_chat, scripted, connect_engine):
    engine, _ = await start_chat(make_error(404, "DeploymentNotFound"), settings={"model": "typo"})
    with pytest.raises(NotFoundError, match=r"unknown model 'typo'; the model server has mock.*DeploymentNotFound"):
        await sample(engine)
    with pytest.raises(NotFoundError, match="the model server has scripted"):
        await connect_engine((await scripted()).url, model="typo")


async def test_new_model_is_used_after_a_restart(scripted, connect_engine, flavour):
    server = await scripted(flavour=flavour, models=("old",))
    engine = await connect_engine(server.url)
    await sample(engine)
    server.models = ("new",)
    await sample(engine)
    server.models, server.thinks = ("newer",), True
    info = await engine.describe("")
    assert [call.body["model"] for call in server.calls] == ["old", "new"]
    assert (info.name, info.thinks) == ("newer", flavour == "vllm")
    with pytest.raises(NotFoundError, match="unknown model 'old'; the model server has newer"):
        await sample(engine, model="old")


async def test_new_context_length_is_used_after_a_restart(scripted, connect_engine):
    server = await scripted(context_length=100)
    engine = await connect_engine(server.url)
    with pytest.raises(ContextFullError, match="holds 100"):
        await sample(engine, "word " * 200)
    server.context_length = 1000
    assert (await sample(engine, "word " * 200)).stop_reason == "end"
    server.context_length = 50
    assert (await engine.describe("")).context_length == 50


async def test_readiness_follows_the_server(stack):
    server = MockChatServer()
    async with server.run():
        engine = await stack.enter_async_context(open_engine(Settings(base_url=server.url, model="mock")))
        await check_readiness(engine)
    with pytest.raises(UnavailableError):
        await check_readiness(engine)
    async with server.run():
        await check_readiness(engine)
        server.models = make_error(503, "Loading model")
        with pytest.raises(UnavailableError, match="Loading model"):
            await check_readiness(engine)
        server.models = {"data": [{"id": "other"}]}
        with pytest.raises(NotFoundError, match="unknown model 'mock'"):
            await check_readiness(engine)


async def test_server_that_is_starting_is_awaited(stack, unused_tcp_port, monkeypatch, caplog):
    monkeypatch.setattr(engines, "_POLL_INTERVAL_SECONDS", 0.01)
    server = MockChatServer(models=make_error(503, "Loading model"), port=unused_tcp_port)
    context = open_engine(Settings(base_url=server.url), wait_for_server=True)
    opening = asyncio.create_task(stack.enter_async_context(context))
    await until(lambda: "cannot reach" in caplog.text)
    async with server.run():
        await until(lambda: len(server.requests) > 10)
        server.models = {"data": [{"id": "mock"}]}
        assert (await (await opening).describe("")).name == "mock"
    assert caplog.text.count("Loading model") == 1


@pytest.mark.parametrize(
    ("entry", "routes", "expected"),
    [
        ({"owned_by": "llamacpp", "meta": {"n_params": 5, "size": 9, "n_ctx": 512}}, {}, "n_params=5 size=9"),
        ({"owned_by": "library"}, {"/api/tags": {"models": [{"name": "m:latest", "digest": "abc"}]}}, "abc"),
        ({"owned_by": "sglang"}, {"/get_model_info": {"model_path": "/weights"}}, "/weights"),
        ({"owned_by": "m:latest"}, {"/info": {"model_sha": "def"}}, "def"),
        ({"root": "/weights"}, {}, "/weights"),
        ({"created": 5}, {}, ""),
    ],
)
async def test_revision_comes_from_each_servers_metadata(start_chat, entry, routes, expected):
    engine, _ = await start_chat(models={"data": [{"id": "m:latest", **entry}]}, routes=routes)
    assert await engine.fetch_revision("") == expected
