"""The blocking client."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

import grpc

from reckon import artifacts, jobs, procedures
from reckon.artifacts import Artifact, Promotion
from reckon.channel import Tls, open_channel
from reckon.connection import Connection
from reckon.errors import translated
from reckon.jobs import Job, JobUpdate
from reckon.plans import Plan, PlanOptions, TaskInfo, Trial
from reckon.requests import Question, SolveOptions
from reckon.results import Execution, Model, Sandbox, Scores, Solution
from reckon.streams import PlanStream, StepStream

_T = TypeVar("_T")


class Client(Connection[grpc.Channel]):
    """A connection to a Reckon server. Threads can share one. Every failure is a ReckonError."""

    def solve(self, question: Question, **options: Unpack[SolveOptions]) -> Solution:
        """Answer a question, or the last turn of a conversation."""
        stream = self.stream(question, **options)
        for _ in stream:
            pass
        return stream.solution

    def stream(self, question: Question, *, drafts: bool = False, **options: Unpack[SolveOptions]) -> StepStream:
        """Like `solve`, but gives each step as it ends and, with `drafts`, the text as it is written."""
        return StepStream(self._solve(question, options, drafts), self._address)

    def execute(self, code: str, *, timeout: float | None = None) -> Execution:
        """Run Python in the sandbox, for at most `timeout` seconds."""
        with translated(self._address):
            return Execution.from_proto(self._execute(code, timeout))

    def score(self, question: str, steps: Sequence[str], *, prm: str | None = None, model: str | None = None) -> Scores:
        """Score each step of a solution from 0 (wrong) to 1 (right)."""
        with translated(self._address):
            return Scores.from_proto(self._score(question, steps, prm, model))

    def plan(self, task: str, given: object, **options: Unpack[PlanOptions]) -> Plan:
        """Work through an input that is too large for one prompt: its data, or the text of a file."""
        stream = self.stream_plan(task, given, **options)
        for _ in stream:
            pass
        return stream.plan

    def stream_plan(self, task: str, given: object, **options: Unpack[PlanOptions]) -> PlanStream:
        """Like `plan`, but gives a forecast, then each operation and backtrack as it happens."""
        return PlanStream(self._plan(task, given, options), self._address)

    def describe_task(self, task: str, *, paper: bool = False, model: str | None = None) -> TaskInfo:
        """The operations and sizes that calibrating a task measures."""
        with translated(self._address):
            return TaskInfo.from_proto(self._describe_task(task, paper, model))

    def run_trial(
        self, task: str, operation: str, size: int, seed: int, *, paper: bool = False, model: str | None = None
    ) -> Trial:
        """Try one of them on a made-up input."""
        with translated(self._address):
            return Trial.from_proto(self._run_trial(task, operation, size, seed, paper, model))

    def describe(
        self,
        model: str | None = None,
        adapter: str | None = None,
        *,
        strategy: str | None = None,
        policy: str | None = None,
        probe: bool = False,
    ) -> Model:
        """The model that would answer and, given a strategy, the policy that would steer it."""
        with translated(self._address):
            return Model.from_proto(self._describe(model, adapter, strategy, policy, probe))

    def describe_sandbox(self) -> Sandbox:
        """The sandbox's walls and limits."""
        with translated(self._address):
            return Sandbox.from_proto(self._describe_sandbox())

    def default_prm(self) -> str:
        """What scores steps when a request names no PRM."""
        with translated(self._address):
            return Scores.from_proto(self._default_prm()).prm

    def submit_job(
        self, kind: str, data: str, config: Mapping[str, Any] | None = None, *, request_id: str | None = None
    ) -> Job:
        """Queue a training job on an artifact. The same `request_id` gives the same job."""
        return self._run(jobs.submit(kind, data, config, request_id))

    def get_job(self, job_id: str) -> Job:
        return self._run(jobs.ask("GetJob", job_id))

    def list_jobs(self, limit: int | None = None) -> list[Job]:
        """The newest first, and 100 by default."""
        return self._run(jobs.list_newest(limit))

    def watch_job(self, job_id: str, *, follow: bool = True, log_offset: int = 0) -> Iterator[JobUpdate]:
        """Gives the job and its new log whenever either changes, until the job ends or, without `follow`, the log."""
        watch = jobs.Watch(job_id, log_offset, follow)
        while not watch.over:
            yield self._run(watch.next())

    def cancel_job(self, job_id: str) -> Job:
        return self._run(jobs.ask("CancelJob", job_id))

    def resume_job(self, job_id: str) -> Job:
        """Queue a failed or cancelled job again. It goes on from what it had saved."""
        return self._run(jobs.ask("ResumeJob", job_id))

    def put_artifact(self, source: str | Path, path: str | None = None, *, skip: Collection[str] = ()) -> str:
        """Upload a file, or a folder less the names in `skip`. Gives its path; the default follows the contents."""
        return self._run(artifacts.put(source, path, skip))

    def get_artifact(self, path: str, destination: str | Path) -> Path:
        """Download a file or a folder to a place where there is nothing yet."""
        return self._run(artifacts.get(path, destination))

    def list_artifacts(self, path: str = "") -> list[Artifact]:
        return self._run(artifacts.list_folder(path))

    def promote(self, source: str, name: str | None = None, *, force: bool = False) -> Promotion:
        """Serve the policy or the adapter in an artifact: under `name`, or else to requests that name none."""
        return self._run(artifacts.promote(source, name, force))

    def roll_back(self, name: str, *, kind: str | None = None) -> Promotion:
        """Undo the latest promotion under a name."""
        return self._run(artifacts.roll_back(name, kind))

    def list_promotions(self) -> list[Promotion]:
        return self._run(artifacts.list_promotions())

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, procedure: procedures.Procedure[_T]) -> _T:
        with translated(self._address):
            return procedures.run(procedure, self._train)

    def _open(self, address: str, tls: Tls | None) -> grpc.Channel:
        return open_channel(address, tls)
