"""What the two clients share: the address, the credentials and the calls themselves."""

import os
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import grpc

from reckon import plans, requests
from reckon.channel import Tls, authorization
from reckon.v1.planner_pb2_grpc import PlannerServiceStub
from reckon.v1.prm_pb2_grpc import PrmServiceStub
from reckon.v1.reasoner_pb2_grpc import ReasonerServiceStub
from reckon.v1.sandbox_pb2 import DescribeSandboxRequest
from reckon.v1.sandbox_pb2_grpc import SandboxServiceStub
from reckon.v1.trainer_pb2_grpc import TrainerServiceStub

_Channel = TypeVar("_Channel", grpc.Channel, grpc.aio.Channel)


class Connection(Generic[_Channel]):
    def __init__(
        self,
        address: str = "localhost:50051",
        *,
        token: str | None = None,
        tls: Tls | None = None,
        timeout: float = 3600.0,
    ) -> None:
        """`token` defaults to RECKON_TOKEN. `timeout` is each call's deadline, in seconds."""
        self._address = address
        metadata = authorization(os.environ.get("RECKON_TOKEN") if token is None else token)
        self._call_options: dict[str, Any] = {"metadata": metadata, "timeout": timeout}
        self._channel: _Channel = self._open(address, tls)
        self._reasoner: Any = ReasonerServiceStub(self._channel)
        self._sandbox: Any = SandboxServiceStub(self._channel)
        self._prm: Any = PrmServiceStub(self._channel)
        self._planner: Any = PlannerServiceStub(self._channel)
        self._trainer: Any = TrainerServiceStub(self._channel)

    def _open(self, address: str, tls: Tls | None) -> _Channel:
        raise NotImplementedError

    def _solve(self, question: requests.Question, options: requests.SolveOptions, drafts: bool) -> Any:
        return self._reasoner.Solve(requests.solve_request(question, options, drafts), **self._call_options)

    def _describe(
        self, model: str | None, adapter: str | None, strategy: str | None, policy: str | None, probe: bool
    ) -> Any:
        request = requests.describe_request(model, adapter, strategy, policy, probe)
        return self._reasoner.Describe(request, **self._call_options)

    def _execute(self, code: str, timeout: float | None) -> Any:
        return self._sandbox.Execute(requests.execute_request(code, timeout), **self._call_options)

    def _describe_sandbox(self) -> Any:
        return self._sandbox.DescribeSandbox(DescribeSandboxRequest(), **self._call_options)

    def _score(self, question: str, steps: Sequence[str], prm: str | None, model: str | None) -> Any:
        return self._prm.Score(requests.score_request(question, steps, prm, model), **self._call_options)

    def _default_prm(self) -> Any:
        return self._prm.Score(requests.naming_the_prm(), **self._call_options)

    def _plan(self, task: str, given: object, options: plans.PlanOptions) -> Any:
        return self._planner.Plan(plans.plan_request(task, given, options), **self._call_options)

    def _describe_task(self, task: str, paper: bool, model: str | None) -> Any:
        return self._planner.DescribeTask(plans.describe_task_request(task, paper, model), **self._call_options)

    def _run_trial(self, task: str, operation: str, size: int, seed: int, paper: bool, model: str | None) -> Any:
        request = plans.trial_request(task, operation, size, seed, paper, model)
        return self._planner.RunTrial(request, **self._call_options)

    def _train(self, method: str, request: object) -> Any:
        return getattr(self._trainer, method)(request, **self._call_options)
