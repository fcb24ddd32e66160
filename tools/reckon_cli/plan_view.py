"""Shows a plan's graph as it grows, and its result."""

import json

from reckon import Backtrack, Forecast, Plan
from reckon.plans import PlanEvent
from reckon_cli import output

_WIDTH = 70
_ENDINGS = {
    "check_failed": "A reply behind this result failed its check, so the result is wrong or incomplete.",
    "failed": "There is no result.",
}


def show(event: PlanEvent, *, operations: bool) -> None:
    """On standard error, so that standard output is the result alone."""
    if isinstance(event, Forecast):
        calls = "" if event.calls is None else f": about {event.calls:,.0f} call{'s' * (round(event.calls) != 1)}"
        chance = "" if event.chance is None else f", and wholly right {event.chance:.0%} of the time"
        _line(f"{event.size:,} {event.unit}{calls}{chance}", "dim")
        for note in event.notes:
            _line(f"Note: {note}.", "yellow")
    elif not operations:
        return
    elif isinstance(event, Backtrack):
        _line(f"Backtracking to layer {event.layer + 1}", "yellow")
    else:
        used = _short(" ".join(f"#{each}" for each in event.inputs), _WIDTH // 2)
        made = ", ".join(f"#{each.id} {json.dumps(each.value, ensure_ascii=False)}" for each in event.outputs[:_WIDTH])
        tries = f" ({event.usage.calls} calls)" * (event.usage.calls > 1)
        fault = f" failed: {event.fault}" * bool(event.fault)
        _line(
            f"[{event.layer + 1}] {event.name} {used} -> {_short(made, _WIDTH)}{tries}{fault}",
            "red" if fault else "dim",
        )
        for dropped in event.dropped:
            _line(f"    dropped {_short(repr(dropped.item), _WIDTH)}: it fails {dropped.reason}", "yellow")


def finish(plan: Plan) -> None:
    result = plan.result
    if isinstance(result, list) and result and all(isinstance(item, str) for item in result):
        result = "\n".join(result)
    if result is not None:
        print(output.plain(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)))
    if count := plan.dropped_count:
        _line(f"The checks dropped {count:,} {'item' if count == 1 else 'items'}, listed in the graph.", "yellow")
    if plan.status in _ENDINGS:
        _line(_ENDINGS[plan.status], "bold red")
    elif plan.usage.calls and not plan.dropped_count:
        _line("Every check passed, though a check can miss a mistake.", "dim")
    for name, score in plan.scores.items():
        _line(f"{name.capitalize()}: {score:.2f}")
    usage = plan.usage
    _line(
        f"{usage.calls:,} call{'s' * (usage.calls != 1)}, {'about ' * usage.estimated}{usage.input_tokens:,} input and "
        f"{usage.output_tokens:,} output tokens, {plan.seconds:.1f} s",
        "dim",
    )


def _short(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def _line(text: str, style: str = "") -> None:
    output.stderr.print(output.plain(text), style=style or None, soft_wrap=True)
