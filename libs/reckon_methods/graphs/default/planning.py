"""Settles on a policy for one input before any call is made, or says why there is no plan worth running."""

from collections.abc import Callable
from dataclasses import dataclass

from reckon_methods.errors import InputError
from reckon_methods.graphs.default.exact import PRICE, ExactPolicy
from reckon_methods.graphs.default.outlook import Outlook
from reckon_methods.graphs.default.rules import MOST_CALLS, DefaultRules
from reckon_methods.graphs.graph import Graph, Policy, Rules
from reckon_methods.graphs.odds import Odds
from reckon_methods.graphs.operations import Value
from reckon_methods.graphs.table import Table
from reckon_methods.graphs.tasks.task import Task

# Where a plan has too many calls, these prices are tried in turn.
_DEARER = (0.001, 0.005, 0.01, 0.02, 0.04, 0.16, 0.64, 50.0)
_ADVICE = "give a smaller input, or calibrate a stronger model"


@dataclass(frozen=True)
class Terms:
    price: float = PRICE
    max_calls: int = MOST_CALLS
    min_chance: float | None = None


def make_plan(
    task: Task, value: Value, table: Table, terms: Terms, learned: Callable[[Rules], Policy] | None = None
) -> tuple[DefaultRules, Policy, Outlook]:
    rules = DefaultRules(task, value, Odds(table), terms.max_calls)
    subject = f"{task.size(value):,} {task.unit}"
    prices = (terms.price, *(price for price in _DEARER if price > terms.price))
    policies = [learned(rules)] if learned else [ExactPolicy(rules, price) for price in prices]
    for policy in policies:
        if (outlook := forecast(rules, policy)) and outlook.calls <= terms.max_calls:
            break
    else:
        raise InputError(
            f"no plan for {subject} stays within the sizes that were calibrated and {terms.max_calls:,} calls; "
            f"raise max_calls, {_ADVICE}"
        )
    least = task.least_chance if terms.min_chance is None else terms.min_chance
    if outlook.chance < least:
        raise InputError(
            f"by the table for {table.model}, a plan for {subject} is right only {outlook.chance:.1%} of the time, "
            f"and min_chance is {least:g}; lower that, {_ADVICE}"
        )
    return rules, policy, outlook


def forecast(rules: DefaultRules, policy: Policy) -> Outlook | None:
    """Of the graph that the policy builds if it never has to backtrack. None if it does not finish one."""
    graph = Graph(rules)
    while not graph.over:
        if move := graph.take(policy(graph)):
            graph.record(failed=False, calls=move.least_calls)
    return sum((rules.outlooks[move] for move in graph.moves), Outlook()) if graph.finished else None
