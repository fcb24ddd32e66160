"""The pool's end of one fork server."""

import asyncio
import contextlib
import dataclasses
import json
import os
import shutil
import signal
import socket
import tempfile
from pathlib import Path
from typing import BinaryIO

from reckon.errors import UnavailableError
from reckon_methods.execution import Execution
from reckon_sandbox import host, nsjail
from reckon_sandbox.forkserver.protocol import CANCEL, PACKET_BYTES, Config, Report, encode

START_SECONDS = 180.0
REPORT_GRACE_SECONDS = 30.0  # the server keeps the snippet's clock; this only catches a server that hangs
EXIT_SECONDS = 5.0


class Worker:
    """Runs one snippet at a time. A fault raises UnavailableError, after which it must be started again."""

    def __init__(self, config: Config, jail: str | None) -> None:
        self._config = config
        self._jail = jail
        self._process: asyncio.subprocess.Process | None = None
        self._control: socket.socket | None = None
        self._scratch: str | None = None
        self._ready = False

    @property
    def alive(self) -> bool:
        has_scratch = self._scratch is None or Path(self._scratch).is_dir()  # a cleaner of TMPDIR may remove it
        return self._ready and has_scratch and self._process is not None and self._process.returncode is None

    async def start(self) -> None:
        await self.stop()
        try:
            with _memory_file() as log:
                await self._spawn(log)
                await self._receive(START_SECONDS, log)
        except OSError as error:
            raise UnavailableError(f"the fork server could not be started: {error}") from error
        self._ready = True

    async def run(self, code: str, timeout: float) -> Execution:
        assert self._control is not None
        self._ready = False
        try:
            with _memory_file() as source, _memory_file() as stdout, _memory_file() as stderr:
                source.write(code.encode(errors="replace"))
                files = [source.fileno(), stdout.fileno(), stderr.fileno()]
                socket.send_fds(self._control, [str(timeout).encode()], files)
                report = await self._receive(timeout + REPORT_GRACE_SECONDS)
                self._ready = True
                complaints = _text(stderr) + _obituary(report.signal)
                return Execution(report.status, _text(stdout), complaints, report.seconds)
        except OSError as error:
            raise UnavailableError(f"the sandbox's fork server cannot be reached: {error}") from error

    def interrupt(self) -> None:
        """Kill the running snippet, if there is one, so that `run` returns."""
        if self._control is not None:
            with contextlib.suppress(OSError):
                self._control.send(CANCEL)

    async def stop(self) -> None:
        """Closing the socket makes the server kill and reap its children, and exit."""
        self._ready = False
        if self._control is not None:
            self._control.close()
            self._control = None
        if self._process is not None:
            try:
                await asyncio.wait_for(self._process.wait(), EXIT_SECONDS)
            except TimeoutError:
                self._process.kill()
                await self._process.wait()
            self._process = None
        if self._scratch is not None:
            await asyncio.to_thread(shutil.rmtree, self._scratch, ignore_errors=True)
            self._scratch = None

    async def _spawn(self, log: BinaryIO) -> None:
        if self._jail is None:
            scratch = self._scratch = tempfile.mkdtemp(prefix="reckon-sandbox-")
            command = host.server_command()
        else:
            scratch = nsjail.SCRATCH
            command = nsjail.command(self._jail, self._config) + host.server_command()
        self._control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._control.setblocking(False)
        with theirs:
            self._process = await asyncio.create_subprocess_exec(
                *command,
                encode(dataclasses.replace(self._config, scratch=scratch)),
                stdin=theirs.fileno(),
                stdout=log,
                stderr=log,
                env=host.ENVIRONMENT,
                cwd="/",
                start_new_session=True,  # Ctrl-C is for the service, which then closes the pool
            )

    async def _receive(self, seconds: float, log: BinaryIO | None = None) -> Report:
        assert self._control is not None
        try:
            async with asyncio.timeout(seconds):
                packet = await asyncio.get_running_loop().sock_recv(self._control, PACKET_BYTES)
        except TimeoutError:
            raise UnavailableError("the sandbox's fork server does not answer") from None
        if not packet:
            raise UnavailableError(f"the sandbox's fork server died{_last_words(log) if log else ''}")
        report = Report(**json.loads(packet))
        if report.fault:
            raise UnavailableError(f"the sandbox failed: {report.fault}")
        return report


def _memory_file() -> BinaryIO:
    return os.fdopen(os.memfd_create("reckon-sandbox"), "w+b", buffering=0)


def _text(file: BinaryIO) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def _last_words(log: BinaryIO) -> str:
    """nsjail's first error is the cause of its later ones; Python's last line is its exception."""
    lines = _text(log).strip().splitlines()
    causes = [line for line in lines if line.startswith("[E]")] or lines[-1:]
    return f": {causes[0]}" if causes else ""


def _obituary(number: int) -> str:
    if not number:
        return ""
    name = {each.value: each.name for each in signal.Signals}.get(number, f"signal {number}")
    return f"Killed by {name} ({signal.strsignal(number)})\n"
