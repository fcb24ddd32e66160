"""What training says of a policy, wherever it ran."""

from typing import Any

from reckon_methods.evaluation.tables import Table, build_training_counts_table, pattern_table, replay_table


def navigator_tables(result: dict[str, Any]) -> list[Table]:
    metrics = result["metrics"]
    tables = (
        pattern_table({"training": metrics.get("patterns", [])}),
        replay_table(metrics),
        build_training_counts_table(metrics, "--attempt-tokens, or the server's context length"),
    )
    return [table for table in tables if table.rows]


def build_thor_tables(result: dict[str, Any]) -> list[Table]:
    """Tabulate the truncations and grader timeouts of a TIRGen or RL job, if it had any."""
    table = build_training_counts_table(result["metrics"], "attempt_tokens in --config")
    return [table] if table.rows else []


def planner_tables(report: dict[str, Any]) -> list[Table]:
    rows = [
        (name.replace("_", " "), *(f"{each['solved']:.1%} in {each['calls']:.1f} calls" for each in ranges.values()))
        for name, ranges in report["means"].items()
    ]
    header = ("Policy", *(f"Sizes {span}" for span in next(iter(report["means"].values()))))
    return [Table("Solved, in the simulator", header, rows)]
