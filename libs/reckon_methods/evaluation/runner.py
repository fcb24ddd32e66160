"""Works through a run's missing results, several at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from pydantic import BaseModel

from reckon_methods.concurrency import gather
from reckon_methods.run_directory import RunDirectory

_Result = TypeVar("_Result", bound=BaseModel)
_RETRY_DELAYS = (0.5, 2.0)
_MOST_FAULTS_IN_A_ROW = 20


class FaultError(Exception):
    """A service failed, so there is no result: neither a right answer nor a wrong one."""

    def __init__(self, cause: str, *, may_pass: bool, about_this_row: bool) -> None:
        super().__init__(cause)
        self.may_pass = may_pass
        self.about_this_row = about_this_row


@dataclass
class Outcome(Generic[_Result]):
    results: dict[str, _Result] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)


async def run_missing(
    work: Mapping[str, Callable[[], Awaitable[_Result]]],
    kind: type[_Result],
    folder: RunDirectory,
    concurrency: int,
    advance: Callable[[], None],
) -> Outcome[_Result]:
    """Faults are not stored, so the next run tries them again. A long row of them ends this one."""
    outcome = Outcome[_Result]()
    for key in work:
        if stored := folder.load(key, kind):
            outcome.results[key] = stored
            advance()
    in_a_row = 0

    async def worker(keys: Iterator[str]) -> None:
        nonlocal in_a_row
        for key in keys:
            if in_a_row >= _MOST_FAULTS_IN_A_ROW:
                outcome.faults[key] = "not tried, after a long row of faults"
                continue
            try:
                outcome.results[key] = result = await _with_retries(work[key])
                await asyncio.to_thread(folder.save, key, result)
                in_a_row = 0
            except FaultError as fault:
                outcome.faults[key] = str(fault)
                in_a_row += not fault.about_this_row
            advance()

    missing = iter([key for key in work if key not in outcome.results])
    await gather(worker(missing) for _ in range(concurrency))
    return outcome


async def _with_retries(work: Callable[[], Awaitable[_Result]]) -> _Result:
    for delay in _RETRY_DELAYS:
        try:
            return await work()
        except FaultError as fault:
            if not fault.may_pass:
                raise
        await asyncio.sleep(delay)
    return await work()
