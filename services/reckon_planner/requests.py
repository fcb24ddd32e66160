"""Checks a request, and settles on its rules and its policy before any call is made."""

import json
from dataclasses import dataclass
from functools import partial

from reckon.errors import InvalidRequestError, UnsupportedError
from reckon.v1 import planner_pb2 as pb
from reckon_methods.graphs.default.outlook import Outlook
from reckon_methods.graphs.default.planning import Terms, make_plan
from reckon_methods.graphs.default.rules import DefaultRules
from reckon_methods.graphs.graph import Graph, Policy, Rules
from reckon_methods.graphs.learned import LearnedPolicy, PolicyFile, actions_of
from reckon_methods.graphs.operations import Value
from reckon_methods.graphs.paper.rules import PaperRules
from reckon_methods.graphs.single import SingleRules, only_action
from reckon_methods.graphs.table import MOST_ITEMS, Table
from reckon_methods.graphs.tasks.task import Task
from reckon_runtime.task_library import Library
from reckon_runtime.wire import check_length

POLICIES = ("exact", "ppo", "single", "paper")


@dataclass(frozen=True)
class Job:
    task: Task
    value: Value
    policy_name: str
    rules: Rules
    policy: Policy
    table: Table | None = None
    outlook: Outlook | None = None  # only from a table that was measured

    @property
    def size(self) -> int:
        return self.rules.start.sizes[0]

    def chance(self, graph: Graph) -> float | None:
        return self.rules.chance(graph) if self.outlook and isinstance(self.rules, DefaultRules) else None

    def notes(self, model: str) -> list[str]:
        if self.policy_name == "paper":
            return ["the paper's mode scores each reply against the true answer, so it is for reproduction only"]
        if not self.table:
            return []
        if self.table.source == "assumed":
            return ["this task has no success table, so the size of its parts is a guess; calibrating will help"]
        notes = [self.task.unlike_examples(self.value)]
        # A model is the same under a folder's path or a server's prefix.
        if self.table.model.rpartition("/")[2].lower() != model.rstrip("/").rpartition("/")[2].lower():
            notes.append(f"the table was measured on {self.table.model}; calibrating on {model} will help")
        if self.table.task_fingerprint not in ("", self.task.fingerprint):
            notes.append("the task has changed since its table was measured; calibrating again will help")
        return [note for note in notes if note]


def read(request: pb.PlanRequest, library: Library) -> Job:
    name, terms = request.policy or POLICIES[0], _terms(request)
    if name not in POLICIES:
        raise InvalidRequestError(f"unknown policy {name[:100]!r}; choose from {', '.join(POLICIES)}")
    task = library.task(request.task)
    value = task.read(_input(request))
    size = task.size(value)
    largest = task.evaluation_sizes[-1] if name == "paper" else MOST_ITEMS
    if size > largest:
        whose = "the paper's" if name == "paper" else "the"
        raise InvalidRequestError(f"the input has {size:,} {task.unit}; {whose} limit is {largest:,}")
    if not size:
        task.of_nothing()  # it may refuse
    if name == "single" or not size:
        return Job(task, value, name, SingleRules(task.solve, size), only_action)
    if name == "paper":
        rules: Rules = PaperRules(task.name, size)
        return Job(task, value, name, rules, _learned(library.policy(task, "paper"), rules))
    stored = library.policy(task, "default") if name == "ppo" else None
    table = stored.table if stored and stored.table else library.table(task)
    rules, policy, outlook = make_plan(task, value, table, terms, partial(_learned, stored) if stored else None)
    return Job(task, value, name, rules, policy, table, None if table.source == "assumed" else outlook)


def _learned(stored: PolicyFile, rules: Rules) -> Policy:
    if stored.actions != actions_of(rules):
        raise UnsupportedError(f"{stored.task} has changed since its policy was trained; train it again")
    return LearnedPolicy(stored)


def _input(request: pb.PlanRequest) -> Value:
    check_length("the input", [request.input_json])
    try:
        given = json.loads(request.input_json)
        json.dumps(given, ensure_ascii=False).encode()  # half a surrogate pair cannot be sent on
    except (ValueError, RecursionError) as error:
        raise InvalidRequestError(f"the input is not valid JSON: {error}") from None
    return given


def _terms(request: pb.PlanRequest) -> Terms:
    given = {}
    for name, least, most in (("max_calls", 1, MOST_ITEMS), ("price", 0, 1), ("min_chance", 0, 1)):
        if request.HasField(name):  # type: ignore[arg-type]
            given[name] = getattr(request, name)
            if not least <= given[name] <= most:
                raise InvalidRequestError(f"{name} must be from {least} to {most:,}")
    return Terms(**given)
