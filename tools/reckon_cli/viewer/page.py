"""Fills in the page."""

import base64
import gzip
import hashlib
from collections import defaultdict
from functools import partial
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from reckon_cli.plan_trace import PlanTrace
from reckon_cli.viewer import attempts, graph, prose
from reckon_cli.viewer.sources import EvaluationRun
from reckon_methods.answers import Grader
from reckon_methods.evaluation.traces import Trace
from reckon_methods.evaluation.truncation import COUNT_LABELS, advise_on_truncation, count_truncations
from reckon_reasoner.narration import ENDINGS, NOTES


def render(source: Trace | PlanTrace | EvaluationRun) -> str:
    with Grader() as grader:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        templates.filters |= {
            "prose": prose.prose,
            "code": prose.code,
            "short_answer": prose.short_answer,
            "sections": attempts.sections,
            "votes": partial(attempts.votes, grader=grader),
            "marks": graph.marks,
            "as_text": graph.as_text,
            "count": "{:,.0f}".format,
            "seconds": lambda seconds: f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms",
            "packed": _packed,
        }
        templates.globals |= {"NOTES": NOTES, "ENDINGS": ENDINGS}
        name, fields = _contents(source)
        return templates.get_template(f"{name}.html.jinja").render(fields | _script())


def _contents(source: Trace | PlanTrace | EvaluationRun) -> tuple[str, dict[str, Any]]:
    if isinstance(source, Trace):
        return "trace", {"trace": source}
    if isinstance(source, PlanTrace):
        drawing = graph.draw(source.input, source.plan.graph)
        return "plan", {"trace": source, "plan": source.plan, "drawing": drawing, "box": (graph.WIDTH, graph.HEIGHT)}
    by_strategy = defaultdict(list)
    for answers in source.questions:
        for answer in answers:
            by_strategy[answer.strategy].append(answer.trace)
    counts = count_truncations([trace for traces in by_strategy.values() for trace in traces])
    return "run", {
        "run": source,
        "strategies": dict(sorted(by_strategy.items())),
        "counts": {COUNT_LABELS[name]: count for name, count in counts.items() if count},
        "advice": advise_on_truncation([counts], source.settings),
    }


def _script() -> dict[str, str]:
    """The page's policy lets this one script run, and no other."""
    script = files(__package__).joinpath("templates/page.js").read_text(encoding="utf-8")
    return {
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


def _packed(html: str) -> str:
    """A run has thousands of traces. The browser unpacks only the one that is opened."""
    return base64.b64encode(gzip.compress(html.encode(), 6, mtime=0)).decode()
