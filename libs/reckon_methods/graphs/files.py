"""Reads tables and policies, and says what is wrong with one that does not fit."""

import json
from typing import Any

from reckon_methods.errors import InputError
from reckon_methods.formats import parse_stored
from reckon_methods.graphs.learned import PolicyFile
from reckon_methods.graphs.published import PublishedTable
from reckon_methods.graphs.table import Mode, Table
from reckon_methods.graphs.tasks.task import Task

TASK_FILE = "task.toml"
POLICY_NAMES: dict[Mode, str] = {"default": "ppo", "paper": "paper"}


def read_table(text: str, name: str, task: Task, mode: Mode) -> Table:
    """One that `reckon calibrate` wrote, or one that was published with the paper."""
    document = _json(text, name)
    if "p_by_model" in document:
        raise InputError(f"{name} compares several models; give the table of one")
    if "kind" in document or "format_version" in document:
        table = parse_stored(Table, text, name, "a success table")
    else:
        table = parse_stored(PublishedTable, text, name, "a success table").as_table(mode)
    _must_fit(table, name, task, mode)
    if task.solve.name not in table.operations:
        raise InputError(f"{name} has no rows for the operation {task.solve.name!r}")
    return table


def read_policy(text: str, name: str, task: Task, mode: Mode | None = None) -> PolicyFile:
    policy = parse_stored(PolicyFile, text, name, "a planner's policy")
    _must_fit(policy, name, task, mode or policy.mode)
    return policy


def _must_fit(stored: Table | PolicyFile, name: str, task: Task, mode: Mode) -> None:
    if stored.task != task.name:
        raise InputError(f"{name} is for the task {stored.task[:60]!r}, not {task.name!r}")
    if stored.mode != mode:
        raise InputError(f"{name} was made {'with' if stored.mode == 'paper' else 'without'} --paper")


def _json(text: str, name: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not JSON: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{name} must hold one JSON object")
    return document
