import asyncio
import contextlib
import os
import time

import psutil
import pytest
import pytest_asyncio

from reckon.errors import UnsupportedError
from reckon_sandbox.pool import SandboxPool


@pytest_asyncio.fixture(scope="session", loop_scope="session", params=["off", "required"], ids=["inner-wall", "nsjail"])
async def nsjail(request):
    """Each way to run: the inner wall alone, and inside nsjail."""
    if request.param == "required":
        try:
            async with SandboxPool(workers=1, nsjail="required", warm=False):
                pass
        except UnsupportedError as error:
            if "CI" in os.environ:
                raise
            pytest.skip(str(error))
    return request.param


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def shared_pool(nsjail):
    """One warm worker with the default limits. Its tests must run in the session's event loop."""
    async with SandboxPool(workers=1, nsjail=nsjail) as pool:
        yield pool


@pytest.fixture
def run_snippet(shared_pool):
    return lambda code, timeout=30: shared_pool.execute(code, timeout)


@pytest.fixture
def new_processes():
    """Lists the live processes that this test has started, parents before their children."""
    me = psutil.Process()
    earlier = set(me.children())

    def listing():
        found = []
        for child in set(me.children()) - earlier:
            with contextlib.suppress(psutil.NoSuchProcess):  # it may end while it is being looked at
                found += [child, *child.children(recursive=True)]
        return found

    return listing


@pytest.fixture
def eventually():
    async def wait(condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, "the condition never came true"
            await asyncio.sleep(0.01)

    return wait
