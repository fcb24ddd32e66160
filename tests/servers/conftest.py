import pytest
from tests.support.chat_server import MockChatServer

from reckon_generation.engines import open_engine
from reckon_runtime import model_server
from reckon_runtime.settings import Settings


@pytest.fixture(autouse=True)
def disable_backoff(monkeypatch):
    monkeypatch.setattr(model_server, "_BACKOFF_SECONDS", 0)


@pytest.fixture
def connect_engine(stack):
    async def connect(url, **settings):
        return await stack.enter_async_context(open_engine(Settings(base_url=url, **settings)))

    return connect


@pytest.fixture
def start_chat(stack, connect_engine):
    """Starts a mock chat server, and returns an engine and that server."""

    async def start(*arguments, settings=None, **fields):
        server = await stack.enter_async_context(MockChatServer(*arguments, **fields).run())
        return await connect_engine(server.url, **settings or {}), server

    return start
