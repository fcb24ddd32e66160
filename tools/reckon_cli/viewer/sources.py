"""Reads what there is to view: a trace, or an evaluation run."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import Field, RootModel

from reckon_cli.plan_trace import PlanTrace
from reckon_methods.errors import InputError
from reckon_methods.evaluation.traces import Trace
from reckon_methods.formats import parse_stored
from reckon_methods.run_directory import RunDirectory
from reckon_methods.storage import read_text

_MOST_MIB = 256


@dataclass(frozen=True)
class Answer:
    key: str
    strategy: str
    trace: Trace


@dataclass(frozen=True)
class EvaluationRun:
    name: str
    settings: dict[str, Any]
    questions: list[list[Answer]]
    unreadable: int


_AnyTrace = RootModel[Annotated[Trace | PlanTrace, Field(discriminator="kind")]]


def load(path: Path) -> Trace | PlanTrace | EvaluationRun:
    if path.is_dir():
        return _run(path)
    what = "a whole trace (give the --trace of solve or plan, or the --out folder of eval)"
    return parse_stored(_AnyTrace, read_text(path, _MOST_MIB), path, what).root


def _run(path: Path) -> EvaluationRun:
    folder = RunDirectory(path)
    settings = folder.settings
    questions: defaultdict[str, list[Answer]] = defaultdict(list)
    unreadable = 0
    for file in sorted(path.glob("traces/*/*.json")):
        key = f"{file.parent.name}/{file.stem}"
        if trace := folder.load(key, Trace):
            questions[file.stem.partition("-")[0]].append(Answer(key, unquote(file.parent.name), trace))
        else:
            unreadable += 1
    if not questions:
        raise InputError(f"{path} holds no answers to questions; give the --out of `reckon eval` on a data set")
    in_order = [questions[number] for number in sorted(questions, key=lambda number: (len(number), number))]
    return EvaluationRun(path.resolve().name, settings, in_order, unreadable)
