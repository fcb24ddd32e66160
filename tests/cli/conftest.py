import asyncio
import json
import os
import sys
from dataclasses import dataclass

import pytest
from tests.support.waiting import HANG_TIMEOUT_SECONDS


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.code == 0, self.stderr
        return json.loads(self.stdout)


@pytest.fixture
async def launch(tmp_path):
    """Starts the real command."""
    started = []

    async def start(*arguments, env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        command = (sys.executable, "-m", "reckon_cli", *map(str, arguments))
        started.append(
            await asyncio.create_subprocess_exec(
                *command, cwd=tmp_path, env=os.environ | {"OMP_NUM_THREADS": "1"} | (env or {}), **pipes
            )
        )
        return started[-1]

    yield start
    for process in started:
        if process.returncode is None:
            process.kill()
            await process.communicate()


@pytest.fixture
def reckon(launch):
    async def run(*arguments, stdin="", env=None):
        process = await launch(*arguments, env=env)
        stdout, stderr = await asyncio.wait_for(process.communicate(stdin.encode()), HANG_TIMEOUT_SECONDS)
        return Ran(process.returncode, stdout.decode(), stderr.decode())

    return run
