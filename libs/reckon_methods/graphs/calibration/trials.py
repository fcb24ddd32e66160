"""Runs one trial, and adds trials up into rows."""

from collections.abc import Collection
from random import Random
from typing import Literal

from pydantic import BaseModel

from reckon_methods.generation import Usage
from reckon_methods.graphs.asking import Asker, Reply
from reckon_methods.graphs.calibration.examples import custom_probes
from reckon_methods.graphs.calibration.probes import Probe, default_probes, paper_probes
from reckon_methods.graphs.table import Mode, Row
from reckon_methods.graphs.tasks.custom import CustomTask
from reckon_methods.graphs.tasks.task import Task


class TrialResult(BaseModel):
    format_version: Literal[1] = 1
    kind: Literal["trial"] = "trial"
    right: bool
    caught: bool
    recovered: bool
    usage: Usage


def probes_of(task: Task, mode: Mode) -> dict[str, Probe]:
    if mode == "paper":
        probes = paper_probes(task)
    else:
        probes = custom_probes(task) if isinstance(task, CustomTask) else default_probes(task)
    return {probe.name: probe for probe in probes}


async def run_trial(probe: Probe, size: int, seed: int, asker: Asker) -> TrialResult:
    """A wrong reply is tried once more, to learn what a retry or a vote is worth."""
    key = f"trial/{probe.name}/{size}/{seed}"
    inputs, score = probe.draw(size, Random(key))

    def is_right(reply: Reply) -> bool:
        return reply.outputs is not None and not reply.fault and score(inputs, reply.outputs)

    first = await asker.ask(probe.prompt, inputs, probe.tries, 0, key)
    if is_right(first):
        return TrialResult(right=True, caught=False, recovered=False, usage=first.usage)
    second = await asker.ask(probe.prompt, inputs, probe.tries, 1, key)
    return TrialResult(
        right=False, caught=bool(first.fault), recovered=is_right(second), usage=first.usage + second.usage
    )


def row_of(results: Collection[TrialResult]) -> Row:
    counts = {name: sum(getattr(result, name) for result in results) for name in ("right", "caught", "recovered")}
    return Row(trials=len(results), **counts)
