"""The proxy variables, against a proxy and a model server on loopback."""

import asyncio
import os
import ssl
from contextlib import suppress
from types import SimpleNamespace

import aiohttp.connector
import pytest
import trustme
from tests.support.chat_server import MockChatServer
from tests.support.generation import sample

from reckon.errors import InvalidRequestError, UnavailableError


@pytest.fixture(autouse=True)
def clear_proxy_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
async def tls_server(stack, monkeypatch):
    authority = trustme.CA()
    server_context, client_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(server_context)
    authority.configure_trust(client_context)
    monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", client_context)
    return await stack.enter_async_context(MockChatServer(ssl_context=server_context).run())


async def copy_stream(reader, writer):
    with suppress(ConnectionError):
        while data := await reader.read(2**16):
            writer.write(data)
    writer.close()


@pytest.fixture
async def proxy(stack, tls_server):
    """Tunnels every CONNECT to `tls_server`, and records the requests' headers."""
    state = SimpleNamespace(heads=[], status=200)

    async def open_tunnel(reader, writer):
        state.heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(f"HTTP/1.1 {state.status} Status\r\n\r\n".encode())
        upstream_reader, upstream_writer = await asyncio.open_connection("127.0.0.1", tls_server.port)
        await asyncio.gather(copy_stream(reader, upstream_writer), copy_stream(upstream_reader, writer))

    listener = await stack.enter_async_context(await asyncio.start_server(open_tunnel, "127.0.0.1", 0))
    state.address = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    state.base_url = f"https://127.0.0.1:{tls_server.port}/v1"
    return state


@pytest.mark.parametrize(("variable", "prefix"), [("HTTPS_PROXY", "http://user:password@"), ("https_proxy", "")])
async def test_https_goes_through_the_proxy(proxy, tls_server, connect_engine, monkeypatch, variable, prefix):
    monkeypatch.setenv(variable, prefix + proxy.address)
    engine = await connect_engine(proxy.base_url, api_key="for-the-model")
    assert (await sample(engine)).stop_reason == "end"
    assert proxy.heads[0].startswith(f"CONNECT 127.0.0.1:{tls_server.port} ")
    assert ("Proxy-Authorization: Basic" in proxy.heads[0]) == bool(prefix)
    assert "for-the-model" not in "".join(proxy.heads)
    assert tls_server.requests[-1].headers["Authorization"] == "Bearer for-the-model"


@pytest.mark.parametrize("no_proxy", ["localhost, 127.0.0.1", "*"])
async def test_no_proxy_bypasses_it(proxy, connect_engine, monkeypatch, no_proxy):
    monkeypatch.setenv("HTTPS_PROXY", proxy.address)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    await sample(await connect_engine(proxy.base_url))
    assert proxy.heads == []


async def test_plain_http_on_loopback_is_direct(proxy, start_chat, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.address)
    engine, _ = await start_chat()
    await sample(engine)
    assert proxy.heads == []


async def test_proxy_failure_is_named(proxy, connect_engine, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"socks5://{proxy.address}")
    with pytest.raises(InvalidRequestError, match="HTTPS_PROXY must be"):
        await connect_engine(proxy.base_url)
    monkeypatch.setenv("HTTPS_PROXY", proxy.address)
    proxy.status = 407
    with pytest.raises(UnavailableError, match="the proxy answered 407"):
        await connect_engine(proxy.base_url)
