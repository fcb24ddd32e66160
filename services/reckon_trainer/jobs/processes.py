"""Runs jobs as processes on this machine. They stop with the trainer, and the next one starts them again."""

import asyncio
import os
import re
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import AsyncExitStack

from pydantic import SecretStr

from reckon.errors import InvalidRequestError
from reckon_methods.storage import create_temporary_directory
from reckon_runtime.auth import Gate
from reckon_runtime.listener import Listener
from reckon_runtime.peers import Peers
from reckon_runtime.settings import Settings
from reckon_trainer.jobs import supervisor
from reckon_trainer.jobs.kinds import Launch
from reckon_trainer.jobs.scheduler import Status
from reckon_trainer.jobs.store import Record

# A job gets these settings and those of the services that it calls, and so none of the tokens that callers send.
_FOR_ALL = "artifacts|log_level|request_timeout|tls(_ca|_cert|_key)?|model|device|precision|max_batch|kv_cache_mb"
_FOR_CALLING = {
    "generation": "generation_(address|token)|(refiner_)?(base_url|api_key)|engine|model_.*",
    "sandbox": "sandbox_.*|nsjail",
    "prm": "prm.*",
}


def environment(launch: Launch, settings: Settings, local_addresses: dict[str, str]) -> dict[str, str]:
    wanted = re.compile("|".join([_FOR_ALL, *(_FOR_CALLING[service] for service in launch.calls)]))
    names = filter(wanted.fullmatch, settings.model_fields_set)
    values = {name: getattr(settings, name) for name in names}
    values |= {f"{service}_address": address for service, address in local_addresses.items()}
    return {name: value for name, value in os.environ.items() if not name.startswith(("RECKON_", "PET_"))} | {
        f"RECKON_{name.upper()}": value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        for name, value in values.items()
        if value is not None
    }


class ProcessRunner:
    def __init__(self, settings: Settings, peers: Peers) -> None:
        self._settings = settings
        self._peers = peers
        self._processes: dict[tuple[str, int], Process] = {}
        self._cleanups: set[asyncio.Task[None]] = set()

    def check(self, launch: Launch) -> None:
        if launch.nodes > 1:
            raise InvalidRequestError("this trainer runs jobs on its own machine, so nodes must be 1")

    async def start(self, job: Record, launch: Launch) -> None:
        async with AsyncExitStack() as stack:
            local_addresses = await self._serve_local_services(launch, stack)
            process = self._processes[job.id, job.attempt] = await asyncio.create_subprocess_exec(
                *supervisor.command(sys.executable, launch.folder, launch.command, tethered=True),
                env=environment(launch, self._settings, local_addresses),
                stdin=PIPE,
                stdout=DEVNULL,
                stderr=DEVNULL,
                start_new_session=True,
            )
            cleanup = asyncio.create_task(_close_after_exit(process, stack.pop_all()))
        self._cleanups.add(cleanup)
        cleanup.add_done_callback(self._cleanups.discard)

    async def look(self, job: Record) -> Status | None:
        process = self._processes.get((job.id, job.attempt))
        if not process or (code := process.returncode) == supervisor.INTERRUPTED:
            return None
        if code is None:
            return "running", ""
        if code == 0:
            return "succeeded", ""
        signal = -code if code < 0 else code - 128
        memory = ", as when memory runs out" if signal == 9 else ""
        return "failed", f"it was killed by signal {signal}{memory}" if signal > 0 else f"it exited with code {code}"

    async def stop(self, job: Record) -> bool:
        process = self._processes.get((job.id, job.attempt))
        return not process or _untether(process).returncode is not None

    async def aclose(self) -> None:
        await asyncio.gather(*(_untether(process).wait() for process in self._processes.values()))
        await asyncio.gather(*self._cleanups)

    async def _serve_local_services(self, launch: Launch, stack: AsyncExitStack) -> dict[str, str]:
        """Give the job a new private socket. The server's own may have been cleaned out of the temp directory."""
        if not (names := [name for name in launch.calls if name in self._peers.local]):
            return {}
        address = f"unix:{stack.enter_context(create_temporary_directory('reckon-job-'))}/socket"
        listener = Listener(address, Gate())
        await listener.start([self._peers.here[name] for name in names], self._settings.request_timeout)
        stack.push_async_callback(listener.drain, 0)
        return dict.fromkeys(names, address)


async def _close_after_exit(process: Process, stack: AsyncExitStack) -> None:
    async with stack:
        await process.wait()


def _untether(process: Process) -> Process:
    assert process.stdin
    process.stdin.close()
    return process
