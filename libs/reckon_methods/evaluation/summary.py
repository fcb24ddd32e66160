"""How each strategy did, and how they compare."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from statistics import fmean
from typing import Any

from reckon_methods.evaluation.grading import describe_ungradable_golds
from reckon_methods.evaluation.questions import Exam
from reckon_methods.evaluation.runner import Outcome
from reckon_methods.evaluation.statistics import paired_interval, wilson
from reckon_methods.evaluation.traces import Trace
from reckon_methods.evaluation.truncation import advise_on_truncation, count_truncations
from reckon_methods.generation import Usage
from reckon_methods.navigation.patterns import commonest_patterns

_ByQuestion = dict[int, list[Trace]]
_TIMEOUT_NOTE = "Grader timeouts are neither correct nor wrong. The same command grades them again, without the model."


def summarise(exam: Exam, outcome: Outcome[Trace], settings: Mapping[str, Any]) -> dict[str, Any]:
    """docs/evaluation.md explains each figure."""
    traces: dict[str, _ByQuestion] = {strategy: defaultdict(list) for strategy in exam.strategies}
    finished: dict[str, list[Trace]] = {strategy: [] for strategy in exam.strategies}
    faults: Counter[str] = Counter()
    for trial in exam.trials:
        if trace := outcome.results.get(trial.key):
            finished[trial.strategy].append(trace)
            if not trace.is_ungraded:
                traces[trial.strategy][trial.question].append(trace)
        else:
            faults[trial.strategy] += 1
    strategies = {
        name: _strategy(traces[name])
        | _summarise_cost(finished[name])
        | count_truncations(finished[name])
        | {"faults": faults[name]}
        for name in exam.strategies
    }
    has_timeouts = any(metrics["grader_timeouts"] for metrics in strategies.values())
    notes = (
        advise_on_truncation(list(strategies.values()), settings),
        _TIMEOUT_NOTE if has_timeouts else None,
        describe_ungradable_golds(exam.examples),
    )
    return {
        "questions": len(exam.examples),
        "repeats": exam.repeats,
        "strategies": strategies,
        "notes": [note for note in notes if note],
        "differences": [
            {"strategy": second, "against": first, **_difference(traces[second], traces[first])}
            for first, second in combinations(exam.strategies, 2)
            if traces[first].keys() & traces[second].keys()
        ],
    }


def _share_right(traces: Sequence[Trace]) -> float:
    return fmean(bool(trace.correct) for trace in traces)


def _strategy(by_question: _ByQuestion) -> dict[str, Any]:
    traces = [trace for repeats in by_question.values() for trace in repeats]
    accuracy = fmean(map(_share_right, by_question.values())) if traces else None
    return {
        "total": len(traces),
        "correct": sum(bool(trace.correct) for trace in traces),
        "accuracy": accuracy,
        # Repeats of one question are not independent, so the interval counts questions.
        "interval": wilson(accuracy or 0.0, len(by_question)),
        "code": _code(traces),
        "patterns": commonest_patterns(
            ([step.text for step in trace.solution.steps if step.kind == "choice"], bool(trace.correct))
            for trace in traces
        ),
    }


def _summarise_cost(traces: Sequence[Trace]) -> dict[str, Any]:
    usage = sum((trace.solution.usage for trace in traces), Usage())
    seconds = sorted(trace.solution.seconds for trace in traces) or [0.0]
    return {
        "usage": asdict(usage),
        "per_question": {
            name: getattr(usage, name) / max(len(traces), 1) for name in ("input_tokens", "output_tokens", "calls")
        },
        "seconds": {"median": seconds[len(seconds) // 2], "p95": seconds[len(seconds) * 95 // 100]},
        "statuses": dict(Counter(trace.solution.status for trace in traces)),
    }


def _difference(these: _ByQuestion, those: _ByQuestion) -> dict[str, Any]:
    differences = [_share_right(these[each]) - _share_right(those[each]) for each in these.keys() & those.keys()]
    return {
        "questions": len(differences),
        "difference": fmean(differences),
        "interval": paired_interval(differences),
    }


def _code(traces: Sequence[Trace]) -> dict[str, Any] | None:
    """Blocks that ran at the first try and in the end, and right answers by whether all the kept blocks ran."""
    blocks: Counter[str] = Counter()
    answers: dict[str, list[bool]] = {"ran": [], "failed": [], "none": []}
    for trace in traces:
        corrected: set[int] = set()
        kept = []
        for step in trace.solution.steps:
            if step.kind == "output" and step.discarded:
                corrected.add(step.branch)
            elif step.kind == "output":
                kept.append(step.outcome == "ok")
                blocks["ran_first_time"] += kept[-1] and step.branch not in corrected
                corrected.discard(step.branch)
        # A failed block whose retry had no code never ran.
        blocks.update(blocks=len(kept) + len(corrected), ran=sum(kept))
        answers["none" if not kept else "ran" if all(kept) else "failed"].append(bool(trace.correct))
    if not blocks["blocks"]:
        return None
    return {name: blocks[name] for name in ("blocks", "ran_first_time", "ran")} | {
        "answers": {name: {"total": len(marks), "correct": sum(marks)} for name, marks in answers.items()}
    }
