"""The reasoner's gRPC face."""

import io
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version

from prometheus_client import Counter

from reckon.enums import number_of
from reckon.v1 import reasoner_pb2 as pb
from reckon_methods.answers import Grader
from reckon_methods.concurrency import relay
from reckon_methods.navigation.spaces import SPACES
from reckon_methods.navigation.strategies import built_in_policy, trained_policy
from reckon_methods.promotions import NO_ADAPTER
from reckon_methods.steps import Step
from reckon_methods.storage import fingerprint
from reckon_methods.strategies import check_choices, prompts_fingerprint
from reckon_reasoner import requests
from reckon_reasoner.forwarding import forwarded_services
from reckon_reasoner.http.server import listen
from reckon_reasoner.solver import solve
from reckon_runtime.admission import Admission
from reckon_runtime.deployment import RemoteDeployment
from reckon_runtime.peers import Peers
from reckon_runtime.request_limits import RequestLimits
from reckon_runtime.service import Service
from reckon_runtime.settings import Settings
from reckon_runtime.wire import usage_to_proto

_MODEL_FIELDS = ("name", "engine", "context_length", "precision", "fingerprint", "adapter")

_GRADER_TIMEOUTS = Counter("reckon_grader_timeouts", "Comparisons that exceeded the grader's limits.")


@dataclass
class _DraftBuffer:
    """The drafts of one branch that the caller has not read yet. They go as one step, so a slow reader costs little."""

    branch: int
    text: io.StringIO = field(default_factory=io.StringIO)


_Event = Step | _DraftBuffer | pb.Solution


class ReasonerServicer:
    def __init__(self, deployment: RemoteDeployment) -> None:
        self._deployment = deployment
        self._generator = deployment.generator

    async def Describe(self, request: pb.DescribeRequest) -> pb.DescribeResponse:
        model = await self._generator.describe(request.model, request.adapter)
        described = pb.DescribeResponse(**{name: getattr(model, name) for name in _MODEL_FIELDS})
        if request.probe:
            described.identity = await self._generator.probe_model(model.name, model.adapter or NO_ADAPTER)
        if strategy := request.strategy:
            options = check_choices(strategy, {"policy": request.policy})
            weights = ""
            if strategy in SPACES and not built_in_policy(strategy, options):
                policy = await trained_policy(strategy, options, self._deployment)
                described.policy, weights = policy.name, policy.fingerprint
            described.strategy_fingerprint = fingerprint(version("reckon-llm"), prompts_fingerprint(), weights)
        return described

    def Solve(self, request: pb.SolveRequest) -> AsyncGenerator[pb.SolveResponse]:
        return relay(lambda send: self._solve(request, send), partial(map, _build_response))

    async def _solve(self, request: pb.SolveRequest, send: Callable[[_Event], None]) -> None:
        buffers: dict[int, _DraftBuffer] = {}

        def report(step: Step) -> None:
            if step.kind != "draft":
                buffers.clear()  # later drafts must follow this step
                send(step)
            elif request.drafts:
                if step.branch not in buffers or buffers[step.branch].text.closed:
                    buffers[step.branch] = _DraftBuffer(step.branch)
                    send(buffers[step.branch])
                buffers[step.branch].text.write(step.text)

        job = requests.read(request).apply_limits(self._deployment.limits)
        solved = await solve(job, self._deployment, report)
        solution = pb.Solution(
            answer=solved.attempt.answer,
            text=solved.attempt.text,
            status=number_of(pb.SolutionStatus, solved.status),
            strategy=job.strategy,
            model=solved.model.name,
            adapter=solved.model.adapter,
            usage=usage_to_proto(solved.usage),
            seconds=solved.seconds,
        )
        send(solution)


def _build_response(event: _Event) -> pb.SolveResponse:
    if isinstance(event, pb.Solution):
        return pb.SolveResponse(solution=event)
    if isinstance(event, _DraftBuffer):
        with event.text as text:
            event = Step("draft", text.getvalue(), event.branch)
    return pb.SolveResponse(step=_step_to_proto(event))


def _step_to_proto(step: Step) -> pb.Step:
    return pb.Step(
        kind=number_of(pb.StepKind, step.kind),
        text=step.text,
        branch=step.branch,
        discarded=step.discarded,
        outcome=step.outcome,
        score=step.score,
        usage=usage_to_proto(step.usage),
        seconds=step.seconds,
        state=step.state,
        values=step.values,
    )


@asynccontextmanager
async def open_services(settings: Settings, peers: Peers) -> AsyncIterator[list[Service]]:
    admission = Admission("reasoner", settings.max_concurrent, settings.max_queued)
    with Grader(on_timeout=_GRADER_TIMEOUTS.inc) as grader:
        descriptor = pb.DESCRIPTOR.services_by_name["ReasonerService"]
        deployment = RemoteDeployment(peers, grader, RequestLimits.from_settings(settings))
        http = partial(listen, settings, deployment, admission, peers.check_model_readiness)
        yield [
            Service(
                descriptor,
                ReasonerServicer(deployment),
                admission,
                http=http,
                check_readiness=peers.check_model_readiness,
            ),
            *forwarded_services(peers, settings),
        ]
