"""The asyncio client."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

import grpc

from reckon import artifacts, jobs, procedures
from reckon.artifacts import Artifact, Promotion
from reckon.channel import Tls, open_async_channel
from reckon.connection import Connection
from reckon.errors import translated
from reckon.jobs import Job, JobUpdate
from reckon.plans import Plan, PlanOptions, TaskInfo, Trial
from reckon.requests import Question, SolveOptions
from reckon.results import Execution, Model, Sandbox, Scores, Solution
from reckon.streams import AsyncPlanStream, AsyncStepStream

_T = TypeVar("_T")


class AsyncClient(Connection[grpc.aio.Channel]):
    """`Client` for asyncio. Make it inside the event loop that uses it. Cancelling a call stops the server's work."""

    async def solve(self, question: Question, **options: Unpack[SolveOptions]) -> Solution:
        stream = self.stream(question, **options)
        async for _ in stream:
            pass
        return stream.solution

    def stream(self, question: Question, *, drafts: bool = False, **options: Unpack[SolveOptions]) -> AsyncStepStream:
        return AsyncStepStream(self._solve(question, options, drafts), self._address)

    async def execute(self, code: str, *, timeout: float | None = None) -> Execution:
        with translated(self._address):
            return Execution.from_proto(await self._execute(code, timeout))

    async def score(
        self, question: str, steps: Sequence[str], *, prm: str | None = None, model: str | None = None
    ) -> Scores:
        with translated(self._address):
            return Scores.from_proto(await self._score(question, steps, prm, model))

    async def plan(self, task: str, given: object, **options: Unpack[PlanOptions]) -> Plan:
        stream = self.stream_plan(task, given, **options)
        async for _ in stream:
            pass
        return stream.plan

    def stream_plan(self, task: str, given: object, **options: Unpack[PlanOptions]) -> AsyncPlanStream:
        return AsyncPlanStream(self._plan(task, given, options), self._address)

    async def describe_task(self, task: str, *, paper: bool = False, model: str | None = None) -> TaskInfo:
        with translated(self._address):
            return TaskInfo.from_proto(await self._describe_task(task, paper, model))

    async def run_trial(
        self, task: str, operation: str, size: int, seed: int, *, paper: bool = False, model: str | None = None
    ) -> Trial:
        with translated(self._address):
            return Trial.from_proto(await self._run_trial(task, operation, size, seed, paper, model))

    async def describe(
        self,
        model: str | None = None,
        adapter: str | None = None,
        *,
        strategy: str | None = None,
        policy: str | None = None,
        probe: bool = False,
    ) -> Model:
        with translated(self._address):
            return Model.from_proto(await self._describe(model, adapter, strategy, policy, probe))

    async def describe_sandbox(self) -> Sandbox:
        with translated(self._address):
            return Sandbox.from_proto(await self._describe_sandbox())

    async def default_prm(self) -> str:
        with translated(self._address):
            return Scores.from_proto(await self._default_prm()).prm

    async def submit_job(
        self, kind: str, data: str, config: Mapping[str, Any] | None = None, *, request_id: str | None = None
    ) -> Job:
        return await self._run(jobs.submit(kind, data, config, request_id))

    async def get_job(self, job_id: str) -> Job:
        return await self._run(jobs.ask("GetJob", job_id))

    async def list_jobs(self, limit: int | None = None) -> list[Job]:
        return await self._run(jobs.list_newest(limit))

    async def watch_job(self, job_id: str, *, follow: bool = True, log_offset: int = 0) -> AsyncIterator[JobUpdate]:
        watch = jobs.Watch(job_id, log_offset, follow)
        while not watch.over:
            yield await self._run(watch.next())

    async def cancel_job(self, job_id: str) -> Job:
        return await self._run(jobs.ask("CancelJob", job_id))

    async def resume_job(self, job_id: str) -> Job:
        return await self._run(jobs.ask("ResumeJob", job_id))

    async def put_artifact(self, source: str | Path, path: str | None = None, *, skip: Collection[str] = ()) -> str:
        return await self._run(artifacts.put(source, path, skip))

    async def get_artifact(self, path: str, destination: str | Path) -> Path:
        return await self._run(artifacts.get(path, destination))

    async def list_artifacts(self, path: str = "") -> list[Artifact]:
        return await self._run(artifacts.list_folder(path))

    async def promote(self, source: str, name: str | None = None, *, force: bool = False) -> Promotion:
        return await self._run(artifacts.promote(source, name, force))

    async def roll_back(self, name: str, *, kind: str | None = None) -> Promotion:
        return await self._run(artifacts.roll_back(name, kind))

    async def list_promotions(self) -> list[Promotion]:
        return await self._run(artifacts.list_promotions())

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _run(self, procedure: procedures.Procedure[_T]) -> _T:
        with translated(self._address):
            return await procedures.run_async(procedure, self._train)

    def _open(self, address: str, tls: Tls | None) -> grpc.aio.Channel:
        return open_async_channel(address, tls)
