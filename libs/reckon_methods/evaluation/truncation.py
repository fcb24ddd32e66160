"""Counts the replies that a token limit or a grader timeout affected, and says which limit to raise."""

from collections.abc import Mapping, Sequence
from typing import Any

from reckon_methods.evaluation.traces import Trace

COUNT_LABELS = {
    "truncated": "Truncated",
    "forced": "Forced answers",
    "truncated_calls": "Truncated calls",
    "grader_timeouts": "Grader timeouts",
}
_LIMIT_FLAGS = {"attempt_tokens": "--attempt-tokens", "max_tokens": "--max-tokens"}


def count_truncations(traces: Sequence[Trace]) -> dict[str, int]:
    """Count each of COUNT_LABELS. `truncated_calls` includes the samples behind a solution that has an answer."""
    steps = [step for trace in traces for step in trace.solution.steps]
    return {
        "truncated": sum(trace.solution.is_truncated for trace in traces),
        "forced": sum(trace.solution.is_forced for trace in traces),
        "truncated_calls": sum(step.kind == "thought" and step.outcome == "cut_off" for step in steps),
        "grader_timeouts": sum(trace.is_ungraded for trace in traces),
    }


def advise_on_truncation(counts: Sequence[Mapping[str, Any]], settings: Mapping[str, Any]) -> str | None:
    """Name the limit to raise, given the `settings` of the run. Returns None if nothing was truncated."""
    if not any(count.get(name) for count in counts for name in ("truncated", "forced", "truncated_calls")):
        return None
    limits = [f"{flag} (now {settings[name]:,})" for name, flag in _LIMIT_FLAGS.items() if settings.get(name)]
    if limits:
        return f"Replies were truncated at a token limit: raise {' or '.join(limits)}."
    return (
        "Replies were truncated with no --attempt-tokens or --max-tokens set: raise the model server's context "
        "length or output limit."
    )
