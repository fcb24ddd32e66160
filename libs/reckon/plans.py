"""The planner's requests and results. The comments in protos/reckon/v1/planner.proto explain each field."""

import json
from dataclasses import dataclass
from typing import Any, Literal, Self, TypedDict

from reckon.enums import name_of
from reckon.errors import InvalidRequestError
from reckon.requests import build
from reckon.results import Usage
from reckon.v1 import planner_pb2 as pb


class PlanOptions(TypedDict, total=False):
    """None is the default."""

    policy: str | None
    model: str | None
    seed: int | None
    max_calls: int | None
    price: float | None
    min_chance: float | None


def plan_request(task: str, given: object, options: PlanOptions) -> pb.PlanRequest:
    if unknown := options.keys() - PlanOptions.__optional_keys__:
        raise InvalidRequestError(f"unknown option {min(unknown)!r}")
    try:
        input_json = json.dumps(given, ensure_ascii=False, separators=(",", ":"), default=_as_list)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidRequestError(f"the input must be text, numbers or lists of them: {error}") from None
    return build(pb.PlanRequest, task=task, input_json=input_json, **options)


def describe_task_request(task: str, paper: bool, model: str | None) -> pb.DescribeTaskRequest:
    return build(pb.DescribeTaskRequest, task=task, paper=paper, model=model)


def trial_request(
    task: str, operation: str, size: int, seed: int, paper: bool, model: str | None
) -> pb.RunTrialRequest:
    return build(pb.RunTrialRequest, task=task, operation=operation, size=size, seed=seed, paper=paper, model=model)


def _as_list(value: Any) -> Any:
    """Sets, ranges and arrays."""
    if isinstance(value, set | frozenset | range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


def _optional(message: Any, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None


@dataclass(frozen=True, slots=True)
class Forecast:
    size: int
    unit: str
    calls: float | None
    chance: float | None
    notes: tuple[str, ...]

    @classmethod
    def from_proto(cls, forecast: pb.Forecast) -> Self:
        calls, chance = _optional(forecast, "calls"), _optional(forecast, "chance")
        return cls(forecast.size, forecast.unit, calls, chance, tuple(forecast.notes))


@dataclass(frozen=True, slots=True)
class Thought:
    id: int
    value: Any
    size: int
    passed: bool


@dataclass(frozen=True, slots=True)
class DroppedItem:
    item: str
    reason: str


@dataclass(frozen=True, slots=True)
class Operation:
    """`discarded` is set in a finished plan's graph, for what a backtrack dropped."""

    layer: int
    name: str
    inputs: tuple[int, ...]
    outputs: tuple[Thought, ...]
    fault: str
    usage: Usage
    discarded: bool = False
    seconds: float = 0.0
    dropped: tuple[DroppedItem, ...] = ()

    @classmethod
    def from_proto(cls, ran: pb.Operation) -> Self:
        outputs = tuple(Thought(each.id, json.loads(each.value_json), each.size, each.passed) for each in ran.outputs)
        usage = Usage.from_proto(ran.usage)
        dropped = tuple(DroppedItem(entry.item, entry.reason) for entry in ran.dropped)
        return cls(
            ran.layer, ran.name, tuple(ran.inputs), outputs, ran.fault, usage, seconds=ran.seconds, dropped=dropped
        )


@dataclass(frozen=True, slots=True)
class Backtrack:
    layer: int


@dataclass(frozen=True, slots=True)
class Plan:
    result: Any
    status: Literal["ok", "check_failed", "failed"]
    policy: str
    model: str
    chance: float | None
    scores: dict[str, float]
    forecast: Forecast
    graph: tuple[Operation, ...]
    usage: Usage
    seconds: float
    dropped_count: int = 0

    @classmethod
    def from_proto(cls, plan: pb.Plan, forecast: Forecast, graph: tuple[Operation, ...]) -> Self:
        return cls(
            json.loads(plan.result_json),
            name_of(pb.PlanStatus, plan.status),
            plan.policy,
            plan.model,
            _optional(plan, "chance"),
            dict(sorted(plan.scores.items())),
            forecast,
            graph,
            Usage.from_proto(plan.usage),
            plan.seconds,
            dropped_count=plan.dropped_count,
        )


PlanEvent = Forecast | Operation | Backtrack


@dataclass(frozen=True, slots=True)
class TaskInfo:
    unit: str
    fingerprint: str
    probes: dict[str, tuple[int, ...]]
    model: str
    model_fingerprint: str

    @classmethod
    def from_proto(cls, task: pb.DescribeTaskResponse) -> Self:
        probes = {probe.operation: tuple(probe.sizes) for probe in task.probes}
        return cls(task.unit, task.fingerprint, probes, task.model, task.model_fingerprint)


@dataclass(frozen=True, slots=True)
class Trial:
    right: bool
    caught: bool
    recovered: bool
    usage: Usage

    @classmethod
    def from_proto(cls, trial: pb.RunTrialResponse) -> Self:
        return cls(trial.right, trial.caught, trial.recovered, Usage.from_proto(trial.usage))
