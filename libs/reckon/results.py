"""What the clients return. The comments in protos/reckon/v1 explain each field."""

from dataclasses import dataclass, field, fields
from typing import Literal, Self

from reckon.enums import name_of
from reckon.v1 import common_pb2, prm_pb2, reasoner_pb2, sandbox_pb2


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int
    output_tokens: int
    calls: int
    estimated: bool

    @classmethod
    def from_proto(cls, usage: common_pb2.Usage) -> Self:
        return cls(usage.input_tokens, usage.output_tokens, usage.calls, usage.estimated)


@dataclass(frozen=True, slots=True)
class Step:
    kind: Literal["draft", "thought", "code", "output", "vote", "score", "answer", "choice", "rating"]
    text: str
    branch: int
    discarded: bool
    outcome: str
    score: float | None
    usage: Usage
    seconds: float
    state: dict[str, float] = field(default_factory=dict, hash=False)
    values: dict[str, float] = field(default_factory=dict, hash=False)

    @classmethod
    def from_proto(cls, step: reasoner_pb2.Step) -> Self:
        return cls(
            name_of(reasoner_pb2.StepKind, step.kind),
            step.text,
            step.branch,
            step.discarded,
            step.outcome,
            step.score if step.HasField("score") else None,
            Usage.from_proto(step.usage),
            step.seconds,
            dict(sorted(step.state.items())),
            dict(sorted(step.values.items())),
        )


@dataclass(frozen=True, slots=True)
class Solution:
    answer: str | None
    status: Literal["answered", "no_answer", "budget_exhausted"]
    text: str
    strategy: str
    model: str
    steps: tuple[Step, ...]
    usage: Usage
    seconds: float
    adapter: str = ""
    forced: bool = False

    @classmethod
    def from_proto(cls, solution: reasoner_pb2.Solution, steps: tuple[Step, ...]) -> Self:
        return cls(
            solution.answer if solution.HasField("answer") else None,
            name_of(reasoner_pb2.SolutionStatus, solution.status),
            solution.text,
            solution.strategy,
            solution.model,
            steps,
            Usage.from_proto(solution.usage),
            solution.seconds,
            solution.adapter,
            any(step.kind == "answer" and step.outcome == "forced" for step in steps),
        )


@dataclass(frozen=True, slots=True)
class Execution:
    status: Literal["ok", "error", "timeout", "memory_limit", "output_limit"]
    stdout: str
    stderr: str
    seconds: float

    @classmethod
    def from_proto(cls, response: sandbox_pb2.ExecuteResponse) -> Self:
        status = name_of(sandbox_pb2.ExecutionStatus, response.status)
        return cls(status, response.stdout, response.stderr, response.seconds)


@dataclass(frozen=True, slots=True)
class Sandbox:
    walls: tuple[str, ...]
    default_timeout_seconds: float
    memory_mb: int
    disk_mb: int
    output_bytes: int

    @classmethod
    def from_proto(cls, response: sandbox_pb2.DescribeSandboxResponse) -> Self:
        limits = response.default_timeout_seconds, response.memory_mb, response.disk_mb, response.output_bytes
        return cls(tuple(response.walls), *limits)


@dataclass(frozen=True, slots=True)
class Scores:
    scores: tuple[float, ...]
    prm: str
    usage: Usage

    @classmethod
    def from_proto(cls, response: prm_pb2.ScoreResponse) -> Self:
        return cls(tuple(response.scores), response.prm, Usage.from_proto(response.usage))


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    engine: str
    context_length: int
    precision: str
    fingerprint: str
    policy: str = ""
    strategy_fingerprint: str = ""
    adapter: str = ""
    identity: str = ""

    @classmethod
    def from_proto(cls, model: reasoner_pb2.DescribeResponse) -> Self:
        return cls(**{each.name: getattr(model, each.name) for each in fields(cls)})
