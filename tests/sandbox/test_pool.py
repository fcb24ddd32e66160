"""Queueing, cancellation, faults and clean-up."""

import asyncio
import dataclasses
import os
import sys
import tempfile

import psutil
import pytest

from reckon.errors import UnavailableError
from reckon_sandbox import host
from reckon_sandbox import nsjail as outer_wall
from reckon_sandbox.pool import SandboxPool
from reckon_sandbox.worker import Worker

SLEEP = "import time\ntime.sleep(60)"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def fork_server(processes):
    return next(process for process in processes if process.name() != "nsjail")


async def start_sleeper(pool, new_processes, eventually):
    """Returns once the snippet runs, which is when the server forks a second child."""
    server = fork_server(new_processes())
    (child,) = server.children()
    task = asyncio.create_task(pool.execute(SLEEP, 60))
    await eventually(lambda: len(server.children()) == 2)
    return task, child


async def test_reports_its_walls(nsjail):
    async with SandboxPool(1, nsjail=nsjail, warm=False) as pool:
        outer = ("nsjail",) if nsjail == "required" else ()
        assert pool.walls == ("seccomp", "landlock", "rlimits", *outer)


async def test_waiting_is_in_order_and_off_the_clock(nsjail):
    async with SandboxPool(1, nsjail=nsjail, warm=False) as pool:
        slow = pool.execute(SLEEP, 1.5)
        clocks = [pool.execute("import time\ntime.monotonic()", 1) for _ in range(5)]
        _, *results = await asyncio.gather(slow, *clocks)
    assert [result.status for result in results] == ["ok"] * 5
    times = [float(result.stdout) for result in results]
    assert times == sorted(times)


async def test_workers_run_side_by_side(nsjail):
    async with SandboxPool(2, nsjail=nsjail, warm=False) as pool:
        sleeper = asyncio.create_task(pool.execute(SLEEP, 60))
        results = await asyncio.gather(*(pool.execute(str(number), 30) for number in range(20)))
        assert [int(result.stdout) for result in results] == list(range(20))
        assert not sleeper.done()
        sleeper.cancel()


async def test_cancelling_kills_the_snippet_and_frees_the_worker(nsjail, new_processes, eventually):
    async with SandboxPool(1, nsjail=nsjail, warm=False) as pool:
        running, child = await start_sleeper(pool, new_processes, eventually)
        waiting = asyncio.create_task(pool.execute(SLEEP, 60))
        await asyncio.sleep(0)
        waiting.cancel()
        running.cancel()
        await eventually(lambda: gone(child))
        assert (await asyncio.wait_for(pool.execute("1", 30), 20)).stdout == "1\n"


async def test_a_late_cancellation_spares_the_next_snippet(nsjail):
    async with SandboxPool(1, nsjail=nsjail, warm=False) as pool:
        for step in range(20):
            task = asyncio.create_task(pool.execute("0", 30))
            asyncio.get_running_loop().call_later(step / 2000, task.cancel)
            assert (await pool.execute("1", 30)).stdout == "1\n"


async def test_cancelling_at_the_last_moment_spares_the_next_snippet(monkeypatch):
    run = Worker.run

    async def run_then_cancel(*arguments):
        execution = await run(*arguments)
        first.cancel()
        return execution

    monkeypatch.setattr(Worker, "run", run_then_cancel)
    async with SandboxPool(1, nsjail="off", warm=False) as pool:
        first = asyncio.create_task(pool.execute("0", 30))
        await asyncio.sleep(0)
        assert (await pool.execute("import time\ntime.sleep(0.1)\n1", 30)).stdout == "1\n"


async def test_a_server_that_dies_is_a_fault_and_is_replaced(nsjail, new_processes, eventually):
    async with SandboxPool(1, nsjail=nsjail, warm=False) as pool:
        running, child = await start_sleeper(pool, new_processes, eventually)
        fork_server(new_processes()).kill()
        with pytest.raises(UnavailableError, match="died"):
            await running
        await eventually(lambda: gone(child))
        assert (await pool.execute("1", 30)).stdout == "1\n"


async def test_a_server_that_dies_idle_costs_no_snippet(nsjail, new_processes, eventually):
    async with SandboxPool(1, nsjail=nsjail, warm=False) as pool:
        fork_server(new_processes()).kill()
        await eventually(lambda: not new_processes())
        await asyncio.sleep(0.1)  # for asyncio to hear of it
        assert (await pool.execute("1", 30)).stdout == "1\n"


async def test_a_full_scratch_disk_is_a_fault(nsjail, monkeypatch):
    if nsjail == "off":
        pytest.skip("only a jail has a scratch disk that a test can make small")
    command = outer_wall.command
    small = lambda path, config: command(path, dataclasses.replace(config, disk_bytes=0))  # noqa: E731
    monkeypatch.setattr(outer_wall, "command", small)
    async with SandboxPool(1, nsjail=nsjail, warm=False) as pool:
        with pytest.raises(UnavailableError, match="scratch disk is full"):
            await pool.execute("open('f', 'wb').write(bytes(20 << 20))", 30)
        assert (await pool.execute("1", 30)).stdout == "1\n"


async def test_a_snippet_cannot_fake_a_fault(nsjail):
    code = """
import contextlib, os
for descriptor in range(64):
    with contextlib.suppress(OSError):
        os.write(descriptor, b'{"fault": "faked"}')
raise OSError(28, "the scratch disk is full")
"""
    async with SandboxPool(1, nsjail=nsjail, warm=False) as pool:
        assert (await pool.execute(code, 30)).status == "error"


async def test_closing_leaves_nothing(nsjail, scratch, new_processes, eventually):
    descriptors = psutil.Process().num_fds()
    async with SandboxPool(1, nsjail=nsjail, warm=False) as pool:
        running, _ = await start_sleeper(pool, new_processes, eventually)
        waiting = asyncio.create_task(pool.execute("1", 30))
        await asyncio.sleep(0)
        processes = new_processes()
    for call in (running, waiting, pool.execute("1", 30)):
        with pytest.raises(UnavailableError):
            await call
    assert not any(process.is_running() for process in processes)
    assert not any(scratch.iterdir())
    assert psutil.Process().num_fds() <= descriptors


async def test_a_snippets_files_go_with_it(scratch, eventually):
    async with SandboxPool(1, nsjail="off", warm=False) as pool:
        result = await pool.execute("import os\nos.mkdir('d')\nos.open('d/mine', os.O_CREAT, 0)", 30)
        assert result.status == "ok"
        await eventually(lambda: not any("mine" in files for _, _, files in os.walk(scratch)))


async def test_killing_the_service_leaves_nothing(nsjail, tmp_path, new_processes, eventually):
    program = f"""
import asyncio
from reckon_sandbox.pool import SandboxPool
from reckon_sandbox.worker import Worker
async def main():
    async with SandboxPool(1, nsjail={nsjail!r}, warm=False) as pool:
        print(flush=True)
        await pool.execute({SLEEP!r}, 60)
asyncio.run(main())
"""
    service = await asyncio.create_subprocess_exec(
        sys.executable, "-c", program, stdout=asyncio.subprocess.PIPE, env={**os.environ, "TMPDIR": tmp_path}
    )
    await service.stdout.readline()
    server = fork_server(new_processes()[1:])
    assert server.cmdline()[0] == host.interpreter()
    await eventually(lambda: len(server.children()) == 2)
    processes = new_processes()
    service.kill()
    await service.wait()
    await eventually(lambda: all(map(gone, processes)))
    assert not any(tmp_path.iterdir())
