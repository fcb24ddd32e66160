"""A summary as tables of text, for the terminal and the report alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reckon_methods.evaluation.truncation import COUNT_LABELS


@dataclass(frozen=True)
class Table:
    title: str
    header: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]


def strategy_tables(summary: dict[str, Any]) -> list[Table]:
    strategies = summary["strategies"]
    accuracy = "Accuracy" if summary["repeats"] == 1 else f"avg@{summary['repeats']}"
    tables = [
        Table(
            "Accuracy, and cost for each question",
            ("Strategy", "Right", accuracy, "95% interval", "Input", "Output", "Calls", "Median s", "Faults"),
            [_strategy_row(name, figures) for name, figures in strategies.items()],
        ),
        _build_truncation_table(strategies),
        Table(
            "Paired differences",
            ("Strategy", "Against", "Questions", "Points", "95% interval"),
            [
                (
                    pair["strategy"],
                    pair["against"],
                    str(pair["questions"]),
                    f"{100 * pair['difference']:+.1f}",
                    " to ".join(f"{100 * end:+.1f}" for end in pair["interval"]),
                )
                for pair in summary["differences"]
            ],
        ),
        Table(
            "Code blocks that ran, and right answers by how their code fared",
            ("Strategy", "At first try", "With correction", "Code ran", "Code failed", "No code"),
            [_code_row(name, figures["code"]) for name, figures in strategies.items() if figures["code"]],
        ),
        pattern_table({name: figures["patterns"] for name, figures in strategies.items()}),
    ]
    return [table for table in tables if table.rows]


def _build_truncation_table(strategies: Mapping[str, Mapping[str, Any]]) -> Table:
    has_any = any(metrics[name] for metrics in strategies.values() for name in COUNT_LABELS)
    rows = [(label, *(f"{metrics[name]:,}" for name in COUNT_LABELS)) for label, metrics in strategies.items()]
    return Table("Truncations and timeouts", ("Strategy", *COUNT_LABELS.values()), rows if has_any else [])


def build_training_counts_table(metrics: Mapping[str, Any], limit_name: str) -> Table:
    """Tabulate a training job's nonzero counts. `limit_name` is the setting that truncates its replies."""
    remedies = {
        "truncated": f"Raise {limit_name}",
        "forced": f"Raise {limit_name}",
        "grader_timeouts": "Left out of training",
    }
    rows = [(COUNT_LABELS[name], f"{metrics[name]:,}", text) for name, text in remedies.items() if metrics.get(name)]
    return Table("Truncations and timeouts", ("Replies", "Count", ""), rows)


def pattern_table(patterns: dict[str, list[dict[str, Any]]]) -> Table:
    rows = [
        (name, " > ".join(each["blocks"]), _fraction(each["correct"], each["total"]))
        for name, commonest in patterns.items()
        for each in commonest
    ]
    return Table("The commonest block patterns", ("In", "Blocks", "Right"), rows)


def replay_table(metrics: dict[str, Any]) -> Table:
    rows = [
        (name, _percent(each["accuracy"]), _interval(each["interval"]), f"{each['output_tokens']:,.0f}")
        for name, each in metrics.get("compared", {}).items()
    ]
    title = f"Replayed on {metrics.get('held_out')} held-out questions"
    return Table(title, ("Effort or policy", "Accuracy", "95% interval", "Output"), rows)


def score_tables(summary: dict[str, Any]) -> list[Table]:
    rows = [
        (f"{title} ({part['total']})", _percent(part["accuracy"]), _interval(part["interval"]))
        for title, part in (
            ("Sound solutions passed", summary["sound"]),
            ("First errors found", summary["flawed"]),
        )
    ]
    rows += [
        (f"F1 at a threshold of {summary['threshold']}", _percent(summary["f1"]), ""),
        ("AUROC over steps", _percent(summary["auroc"]), _interval(summary["auroc_interval"] or ())),
    ]
    return [Table(f"PRM: {summary['prm']}", ("Measure", "Value", "95% interval"), rows)]


def _strategy_row(name: str, figures: dict[str, Any]) -> tuple[str, ...]:
    cost = figures["per_question"]
    about = "~" if figures["usage"]["estimated"] else ""
    return (
        name,
        f"{figures['correct']}/{figures['total']}",
        _percent(figures["accuracy"]),
        _interval(figures["interval"]),
        f"{about}{cost['input_tokens']:,.0f}",
        f"{about}{cost['output_tokens']:,.0f}",
        f"{cost['calls']:.1f}",
        f"{figures['seconds']['median']:.1f}",
        str(figures["faults"]),
    )


def _code_row(name: str, code: dict[str, Any]) -> tuple[str, ...]:
    answers = [_fraction(part["correct"], part["total"]) for part in code["answers"].values()]
    return (
        name,
        _fraction(code["ran_first_time"], code["blocks"]),
        _fraction(code["ran"], code["blocks"]),
        *answers,
    )


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _interval(ends: tuple[float, ...]) -> str:
    return " to ".join(f"{100 * end:.1f}" for end in ends)


def _fraction(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "-"
