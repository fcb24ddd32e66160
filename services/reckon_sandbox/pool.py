"""A pool of fork servers that run untrusted snippets, first come, first served."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass
from typing import Literal, Self

from reckon.errors import UnavailableError, UnsupportedError
from reckon_methods.execution import Execution
from reckon_sandbox import host
from reckon_sandbox.forkserver.protocol import Config
from reckon_sandbox.host import Limits
from reckon_sandbox.nsjail import find as find_nsjail
from reckon_sandbox.worker import Worker

__all__ = ["Limits", "NsjailMode", "SandboxPool"]

NsjailMode = Literal["auto", "required", "off"]
INNER_WALLS = ("seccomp", "landlock", "rlimits")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Job:
    code: str
    timeout: float
    result: asyncio.Future[Execution]


class SandboxPool:
    """An async context manager. Entering raises UnsupportedError where no sandbox can be had.

    With `warm=False` nothing is loaded in advance: the pool starts at once, and each snippet pays for its own
    imports. That is the faster way to run a single snippet.
    """

    def __init__(
        self, workers: int = 2, limits: Limits | None = None, nsjail: NsjailMode = "auto", warm: bool = True
    ) -> None:
        self.walls: tuple[str, ...] = ()
        self._size = workers
        self._limits = limits or Limits()
        self._nsjail = nsjail
        self._warm = warm
        self._workers: list[Worker] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._queue: asyncio.Queue[_Job] = asyncio.Queue()
        self._unanswered: set[asyncio.Future[Execution]] = set()

    async def __aenter__(self) -> Self:
        config = await asyncio.to_thread(host.configure, self._limits, self._warm)
        if self._nsjail != "off" and await self._start_in_nsjail(config):
            self.walls = (*INNER_WALLS, "nsjail")
        else:
            try:
                await self._start(config, jail=None)
            except UnavailableError as error:
                raise UnsupportedError(
                    f"{error}; the sandbox needs a writable TMPDIR, and the use of Landlock and seccomp"
                ) from error
            self.walls = INNER_WALLS
        self._tasks = [asyncio.create_task(self._work(worker)) for worker in self._workers]
        return self

    async def __aexit__(self, *exception: object) -> None:
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            task.cancel()
        for result in self._unanswered:
            _settle(result, UnavailableError("the sandbox is shutting down"))
        await self._stop(tasks)

    async def execute(self, code: str, timeout: float) -> Execution:
        """Run a snippet on the next free worker. Its clock starts then. Cancelling kills it."""
        if not self._tasks:
            raise UnavailableError("the sandbox is not running")
        result: asyncio.Future[Execution] = asyncio.get_running_loop().create_future()
        self._unanswered.add(result)
        self._queue.put_nowait(_Job(code, timeout, result))
        try:
            return await result
        finally:
            self._unanswered.discard(result)

    async def _start_in_nsjail(self, config: Config) -> bool:
        jail = find_nsjail()
        problem = "is not on PATH: install it"
        if jail is not None:
            try:
                await self._start(config, jail)
                return True
            except UnavailableError as error:
                problem = f"cannot start ({error}): allow it user namespaces and mounts"
        if self._nsjail == "required":
            raise UnsupportedError(f"nsjail is required but {problem}, or set RECKON_NSJAIL=auto")
        if jail is not None:
            logger.warning("The inner wall stands alone. nsjail %s, or set RECKON_NSJAIL=off", problem)
        return False

    async def _start(self, config: Config, jail: str | None) -> None:
        self._workers = [Worker(config, jail) for _ in range(self._size)]
        starts = [asyncio.create_task(worker.start()) for worker in self._workers]
        try:
            await asyncio.gather(*starts)
        except BaseException:
            for start in starts:
                start.cancel()
            await self._stop(starts)
            raise

    async def _stop(self, cancelled: list[asyncio.Task[None]]) -> None:
        await asyncio.gather(*cancelled, return_exceptions=True)
        await asyncio.gather(*(worker.stop() for worker in self._workers))

    async def _work(self, worker: Worker) -> None:
        while True:
            job = await self._queue.get()
            try:
                await _run(worker, job)
            except Exception as error:
                logger.warning("Replacing a fork server: %s", error)
                _settle(job.result, error)
                with contextlib.suppress(UnavailableError):  # the next job tries again, and is told why not
                    await worker.start()


async def _run(worker: Worker, job: _Job) -> None:
    if not worker.alive:
        await worker.start()
    if job.result.cancelled():
        return
    running = True

    def interrupt(_: object) -> None:
        if running:  # a callback comes late, when the worker may have moved on to the next snippet
            worker.interrupt()

    job.result.add_done_callback(interrupt)
    try:
        execution = await worker.run(job.code, job.timeout)
    finally:
        running = False
    _settle(job.result, execution)


def _settle(result: asyncio.Future[Execution], outcome: Execution | Exception) -> None:
    if result.done():
        return
    if isinstance(outcome, Execution):
        result.set_result(outcome)
    else:
        result.set_exception(outcome)
