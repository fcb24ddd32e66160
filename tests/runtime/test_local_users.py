"""A loopback server with no token, called by its own user and by a second local user."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import pytest

from reckon import AsyncClient
from reckon.v1 import trainer_pb2
from reckon_cli import services
from reckon_runtime import local_user
from reckon_runtime.settings import Settings

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can start a process as a second user")

# It changes user after its imports, since the interpreter may be installed where only root can read it.
SECOND_USER_PROGRAM = """
import os, sys, grpc, reckon
from reckon.v1 import trainer_pb2
address, token = sys.argv[1:]
client_class = reckon.AsyncClient
import asyncio, concurrent.futures.thread
os.setgroups([]); os.setgid(54321); os.setuid(54321)
with grpc.insecure_channel(address) as channel:
    for method in trainer_pb2.DESCRIPTOR.services_by_name["TrainerService"].methods:
        try:
            call = channel.unary_unary(f"/reckon.v1.TrainerService/{method.name}")
            call(b"", metadata=[("authorization", f"Bearer {token}")], timeout=60)
            print(method.name, "OK")
        except grpc.RpcError as error:
            print(method.name, error.code().name)
async def solve():
    async with client_class(address, token=token) as client:
        print("answer", (await client.solve("?", strategy="cot")).answer)
if not address.startswith("unix:"):
    asyncio.run(solve())
"""
ADMIN_METHODS = list(trainer_pb2.DESCRIPTOR.services_by_name["TrainerService"].methods_by_name)


async def call_as_second_user(address, token="none"):
    command = sys.executable, "-c", SECOND_USER_PROGRAM, address, token
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    output, _ = await process.communicate()
    return dict(line.split() for line in output.decode().splitlines())


@needs_root
@pytest.mark.parametrize("is_forwarded", [False, True])
async def test_second_user_can_solve_but_gets_no_admin_call(scripted, serve, tmp_path, is_forwarded):
    settings = {"base_url": (await scripted()).url, "artifacts": tmp_path}
    if is_forwarded:
        settings["trainer_address"] = await serve("trainer", artifacts=tmp_path)
    address = await serve("reasoner", "generation", *([] if is_forwarded else ["trainer"]), **settings)
    assert await call_as_second_user(address) == dict.fromkeys(ADMIN_METHODS, "PERMISSION_DENIED") | {"answer": "42"}
    async with AsyncClient(address) as client:
        assert await client.list_jobs() == []


@needs_root
async def test_admin_token_admits_a_second_user(scripted, serve, tmp_path):
    settings = {"base_url": (await scripted()).url, "artifacts": tmp_path, "admin_token": "admin"}
    address = await serve("reasoner", "generation", "trainer", **settings)
    assert (await call_as_second_user(address, "admin"))["ListJobs"] == "OK"


@needs_root
async def test_second_user_cannot_reach_the_private_socket(tmp_path):
    async with services.start(["trainer"], Settings(artifacts=tmp_path), public=False) as hosted:
        assert Path(hosted.address.removeprefix("unix:")).parent.stat().st_mode & 0o077 == 0
        assert await call_as_second_user(hosted.address) == dict.fromkeys(ADMIN_METHODS, "UNAVAILABLE")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_own_user_needs_no_credential(serve, tmp_path, host):
    async with AsyncClient(await serve("trainer", host=host, artifacts=tmp_path)) as client:
        assert await client.list_artifacts() == []


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@pytest.mark.parametrize(("host", "peer_format"), [("127.0.0.1", "ipv4:127.0.0.1:{}"), ("::1", "ipv6:%5B::1%5D:{}")])
def test_only_an_open_connection_identifies_its_user(monkeypatch, platform, host, peer_format):
    try:
        server = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError:
        pytest.skip(f"this machine has no {host}")
    monkeypatch.setattr(local_user, "sys", type("System", (), {"platform": platform}))
    port = server.getsockname()[1]
    with server:
        with socket.create_connection((host, port)) as client:
            peer = peer_format.format(client.getsockname()[1])
            assert local_user.is_same_user(peer, port)
            assert not local_user.is_same_user(peer, port + 1)
        assert not local_user.is_same_user(peer, port)
