import asyncio
import json
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from tests.cli.conftest import launch, reckon  # noqa: F401
from tests.support.waiting import HANG_TIMEOUT_SECONDS

from reckon import AsyncClient
from reckon_cli import services
from reckon_methods.storage import write_atomically
from reckon_runtime.settings import Settings
from reckon_trainer.jobs import scheduler

ROWS = "".join(f"What is {n} + 1?,{n + 1},It is \\boxed{{{n + 1}}}.\n" for n in range(4))


class Folder:
    """The server's artifact folder, where a test steers the stand-in for a job's command."""

    def __init__(self, root):
        self.root = root
        write_atomically(root / "data.csv", "question,answer,solution\n" + ROWS)

    def runs(self, job):
        path = self.root / job.out / "runs"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def end(self, job, code=0, said="done"):
        write_atomically(self.root / job.out / "end", json.dumps([code, said]))

    @asynccontextmanager
    async def trainer(self, *also, **settings):
        settings = Settings(**{"port": 0, "artifacts": self.root, "drain_seconds": 0} | settings)
        async with (
            services.start(["trainer", *also], settings, public=True) as hosted,
            AsyncClient(hosted.address, token=settings.admin_token and "admin") as client,
        ):
            yield client


@pytest.fixture(autouse=True)
def quick_passes(monkeypatch):
    monkeypatch.setattr(scheduler, "_BUSY_SECONDS", 0.05)
    monkeypatch.setattr(scheduler, "_IDLE_SECONDS", 0.2)


@pytest.fixture
def folder(tmp_path_factory):
    """It is not under the commands' working folder."""
    return Folder(tmp_path_factory.mktemp("server") / "artifacts")


@pytest.fixture
def stand_in(tmp_path_factory, monkeypatch):
    modules = tmp_path_factory.mktemp("modules")
    shutil.copy(Path(__file__).with_name("stand_in.py"), modules / "reckon_cli.py")
    monkeypatch.setenv("PYTHONPATH", str(modules))


@pytest.fixture
async def client(folder, stack):
    return await stack.enter_async_context(folder.trainer())


@pytest.fixture
def reaches():
    async def wait(client, job, state):
        async with asyncio.timeout(HANG_TIMEOUT_SECONDS):
            while (now := await client.get_job(job.id)).state != state:
                assert not now.ended, now
                await asyncio.sleep(0.02)
        return now

    return wait
