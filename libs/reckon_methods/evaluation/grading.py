"""The one function that grades a reply, for `grade`, `eval`, TIRGen, RL and navigator training."""

from collections.abc import Iterable

from reckon_methods.answers import Gold, Grader, Verdict
from reckon_methods.datasets import Example, Response, passes_tests
from reckon_methods.evaluation.runner import FaultError
from reckon_methods.execution import Executor

_MAX_LISTED_LINES = 5


class GraderTimeoutError(FaultError):
    """A reply has no verdict. Its result is not stored, so that the next run tries it again."""

    def __init__(self) -> None:
        super().__init__("the grader timed out", may_pass=False, about_this_row=True)


def get_gold(row: Example | Response) -> Gold:
    """Collect what a row says about its correct answer."""
    return Gold(row.gold, row.gold_items, row.alternative_golds, row.choices)


async def grade_reply(
    example: Example, text: str, grader: Grader, executor: Executor, *, is_truncated: bool
) -> Verdict:
    """Grade the text of a reply, by the example's tests if it has them. A truncated reply is never correct."""
    if is_truncated:
        return Verdict(None, False)
    if example.tests:
        return Verdict(None, await passes_tests(text, example.tests, executor))
    return await grader.grade_async(text, get_gold(example))


def require_verdict(verdict: Verdict) -> bool:
    """Return whether the reply is correct. Raises GraderTimeoutError if that is unknown."""
    if verdict.correct is None:
        raise GraderTimeoutError
    return verdict.correct


def describe_ungradable_golds(rows: Iterable[Example | Response]) -> str | None:
    """Name the rows whose gold answer matches only its own wording, or return None if there are none."""
    lines = [str(row.line) for row in rows if row.gold and get_gold(row).needs_same_wording]
    if not lines:
        return None
    listed = ", ".join(lines[:_MAX_LISTED_LINES]) + (", ..." if len(lines) > _MAX_LISTED_LINES else "")
    return (
        f"Gold answers that cannot be graded by meaning: {len(lines):,} (line {listed}). They are free text or "
        "malformed LaTeX, so only the same wording counts as correct."
    )
