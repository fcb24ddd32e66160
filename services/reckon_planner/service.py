"""The planner's gRPC face."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager

from prometheus_client import Counter, Histogram

from reckon.enums import number_of
from reckon.errors import InvalidRequestError, NotFoundError
from reckon.v1 import planner_pb2 as pb
from reckon_methods.concurrency import relay
from reckon_methods.graphs.asking import Asker
from reckon_methods.graphs.calibration.trials import probes_of, run_trial
from reckon_methods.graphs.graph import Graph
from reckon_methods.graphs.live import LiveRun
from reckon_methods.graphs.thoughts import Backtracked, Ran, Thought
from reckon_methods.promotions import NO_ADAPTER
from reckon_planner import requests
from reckon_runtime.admission import Admission
from reckon_runtime.clients import RemoteGenerator
from reckon_runtime.peers import Peers
from reckon_runtime.service import Service
from reckon_runtime.settings import Settings
from reckon_runtime.task_library import Library
from reckon_runtime.wire import usage_to_proto

_PLANS = Counter("reckon_plans", "Finished plans.", ["task", "policy", "status"])
_CALLS = Counter("reckon_plan_calls", "Calls to the model, for unfinished plans too.", ["task"])
_OPERATIONS = Histogram(
    "reckon_plan_operations",
    "The size of a finished plan's graph, with what backtracking dropped.",
    ["task"],
    buckets=[4**power for power in range(8)],
)


class PlannerServicer:
    def __init__(self, peers: Peers, library: Library, max_request_tokens: int | None = None) -> None:
        self._generator = RemoteGenerator(peers)
        self._library = library
        self._max_request_tokens = max_request_tokens

    def Plan(self, request: pb.PlanRequest) -> AsyncGenerator[pb.PlanResponse]:
        return relay(lambda send: self._plan(request, send), iter)

    async def DescribeTask(self, request: pb.DescribeTaskRequest) -> pb.DescribeTaskResponse:
        task = self._library.task(request.task)
        probes = probes_of(task, "paper" if request.paper else "default")
        listed = [pb.Probe(operation=name, sizes=probe.sizes) for name, probe in probes.items()]
        model = (await self._asker(request.model)).model
        return pb.DescribeTaskResponse(
            unit=task.unit,
            fingerprint=task.fingerprint,
            probes=listed,
            model=model.name,
            model_fingerprint=model.fingerprint,
        )

    async def RunTrial(self, request: pb.RunTrialRequest) -> pb.RunTrialResponse:
        probe = probes_of(self._library.task(request.task), "paper" if request.paper else "default").get(
            request.operation
        )
        if not probe or request.size not in probe.sizes:
            raise NotFoundError(f"{request.task} has no probe {request.operation[:100]!r} of size {request.size}")
        trial = await run_trial(probe, request.size, request.seed, await self._asker(request.model))
        return pb.RunTrialResponse(
            right=trial.right, caught=trial.caught, recovered=trial.recovered, usage=usage_to_proto(trial.usage)
        )

    async def _asker(self, model: str) -> Asker:
        return Asker(self._generator, await self._generator.describe(model, NO_ADAPTER))

    async def _plan(self, request: pb.PlanRequest, send: Callable[[pb.PlanResponse], None]) -> None:
        started = time.monotonic()
        job = await asyncio.to_thread(requests.read, request, self._library)
        asker = await self._asker(request.model)
        forecast = pb.Forecast(size=job.size, unit=job.task.unit, notes=job.notes(asker.model.name))
        if job.outlook:
            forecast.calls, forecast.chance = job.outlook.calls, job.outlook.chance
        send(pb.PlanResponse(forecast=forecast))
        operations = 0

        def report(event: Ran | Backtracked) -> None:
            nonlocal operations
            operations += isinstance(event, Ran)
            send(_event_to_proto(event))
            if (limit := self._max_request_tokens) and run.usage.output_tokens > limit:
                raise InvalidRequestError(
                    f"the plan spent more than {limit:,} output tokens, this server's max_request_tokens"
                )

        run = LiveRun(Graph(job.rules), asker, request.seed, report)
        try:
            last = await run.play(job.policy, job.value) if job.size else Thought(0, job.task.of_nothing(), 0, True)
        finally:
            _CALLS.labels(job.task.name).inc(run.usage.calls)
        result = last.value if last else None
        all_dropped = run.dropped_count > 0 and not result
        passed = last is not None and last.passed and not all_dropped
        status = "failed" if result is None else "ok" if passed else "check_failed"
        _PLANS.labels(job.task.name, job.policy_name, status).inc()
        _OPERATIONS.labels(job.task.name).observe(operations)
        plan = pb.Plan(
            result_json=json.dumps(result),
            status=number_of(pb.PlanStatus, status),
            policy=job.policy_name,
            model=asker.model.name,
            chance=None if all_dropped else job.chance(run.graph),
            dropped_count=run.dropped_count,
            scores={} if result is None else job.task.scores(job.value, result),
            usage=usage_to_proto(run.usage),
            seconds=time.monotonic() - started,
        )
        send(pb.PlanResponse(plan=plan))


def _event_to_proto(event: Ran | Backtracked) -> pb.PlanResponse:
    if isinstance(event, Backtracked):
        return pb.PlanResponse(backtrack=pb.Backtrack(layer=event.layer))
    operation = pb.Operation(
        layer=event.layer,
        name=event.name,
        inputs=event.inputs,
        fault=event.fault,
        usage=usage_to_proto(event.usage),
        seconds=event.seconds,
        dropped=[pb.DroppedItem(item=item, reason=reason) for item, reason in event.dropped],
    )
    for thought in event.outputs:
        operation.outputs.add(
            id=thought.id, value_json=json.dumps(thought.value), size=thought.size, passed=thought.passed
        )
    return pb.PlanResponse(operation=operation)


@asynccontextmanager
async def open_services(settings: Settings, peers: Peers) -> AsyncIterator[list[Service]]:
    admission = Admission("planner", settings.max_concurrent, settings.max_queued)
    servicer = PlannerServicer(peers, Library(settings.task_folder), settings.max_request_tokens)
    yield [Service(pb.DESCRIPTOR.services_by_name["PlannerService"], servicer, admission)]
