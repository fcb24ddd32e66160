"""Writes a run's summary, its plot, and one HTML page that needs no network."""

import base64
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from reckon_methods.evaluation.grading import get_gold
from reckon_methods.evaluation.plot import accuracy_against_tokens
from reckon_methods.evaluation.questions import Exam
from reckon_methods.evaluation.tables import Table
from reckon_methods.evaluation.traces import Trace
from reckon_methods.storage import write_atomically


def write_report(
    folder: Path,
    summary: dict[str, Any],
    tables: Sequence[Table],
    exam: Exam | None = None,
    traces: Mapping[str, Trace] | None = None,
) -> None:
    write_atomically(folder / "summary.json", json.dumps({"format_version": 1, **summary}, indent=2))
    plot = ""
    if exam and traces:
        plot = accuracy_against_tokens(summary["strategies"])
        write_atomically(folder / "plot.svg", plot)
    source = files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    page = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(source)
    html = page.render(
        summary=summary,
        tables=tables,
        plot=base64.b64encode(plot.encode()).decode(),
        exam=exam,
        get_gold=get_gold,
        answers=_answers(exam, traces) if exam and traces else [],
    )
    write_atomically(folder / "report.html", html)


def _answers(exam: Exam, traces: Mapping[str, Trace]) -> list[dict[str, list[Trace | None]]]:
    """For each question and strategy, its repeats. A fault is None."""
    rows: list[dict[str, list[Trace | None]]] = [{name: [] for name in exam.strategies} for _ in exam.examples]
    for trial in exam.trials:
        rows[trial.question][trial.strategy].append(traces.get(trial.key))
    return rows
