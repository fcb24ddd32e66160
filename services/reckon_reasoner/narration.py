"""A request's steps as running text, for a terminal or a chat client."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Literal

import reckon
from reckon_methods.steps import Step
from reckon_methods.strategies import CONCURRENT

Tone = Literal["plain", "quiet", "good", "bad", "figure", "choice", "note"]

NOTES = {
    "cut_off": "cut off",
    "invented_output": "the model began an output block of its own",
    "no_budget": "not scored: the budget has run out",
    "too_long": "not scored: too long for the PRM",
    "unreadable": "these are not seven ratings, so each counts as 0",
    "out_of_rounds": "no rounds are left for more code",
}
ENDINGS = {
    "no_answer": "The reply holds no short answer.",
    "budget_exhausted": "The token limit came before an answer.",
}


class Narrator:
    """One call at a time has the floor, and is shown as it is written. What others do meanwhile follows it."""

    def __init__(self, strategy: str, write: Callable[[str, Tone], None]) -> None:
        self._write = write
        self._numbered = strategy in CONCURRENT
        self._live = strategy != "navigate"  # whose drafts hold bare ratings, and stop strings
        self._floor: int | None = None
        self._drafts: defaultdict[int, bytearray] = defaultdict(bytearray)  # far smaller than a string a token
        self._shown: set[int] = set()
        self._held: list[tuple[str, Tone]] = []
        self._mid_line = False
        self._blank = True

    def show(self, step: Step | reckon.Step) -> None:
        label = f"[{step.branch + 1}] " * self._numbered
        if step.kind == "draft":
            if self._live:
                self._draft(step.branch, label, step.text)
            return
        self._drafts.pop(step.branch, None)
        wrote = step.kind in ("thought", "code")
        lines = list(_lines(step, label, with_text=step.branch not in self._shown))
        if not wrote:
            self._shown.discard(step.branch)
        if self._floor == step.branch:
            self._floor, self._held = None, lines + self._held
        else:
            self._held += lines
        if self._floor is None:
            self.end()

    def end(self) -> None:
        """Finish the line, and say what is held back. A call that had the floor may have been cancelled."""
        if self._mid_line:
            self._say("\n")
        for line, tone in self._held:
            self._say((line.lstrip("\n") if self._blank else line) + "\n", tone)
        self._held.clear()

    def _draft(self, branch: int, label: str, text: str) -> None:
        if self._floor == branch:
            self._say(text)
        elif self._floor is None:
            self._floor = branch
            self._shown.add(branch)
            self._say(label + self._drafts.pop(branch, b"").decode(errors="replace") + text)
        else:
            self._shown.discard(branch)
            self._drafts[branch] += text.encode(errors="replace")

    def _say(self, text: str, tone: Tone = "plain") -> None:
        self._write(text, tone)
        self._mid_line, self._blank = not text.endswith("\n"), False


def _lines(step: Step | reckon.Step, label: str, *, with_text: bool) -> Iterator[tuple[str, Tone]]:
    if step.kind in ("thought", "code") and with_text and step.text.strip():
        text = step.text.strip() if step.kind == "thought" else f"```python\n{step.text.strip()}\n```"
        yield label + "\n" * (step.kind == "code" and bool(label)) + text, "quiet" if step.discarded else "plain"
    elif step.kind == "output":
        yield f"{label}=> {step.text}", "good" if step.outcome == "ok" else "bad"
    elif step.kind == "vote":
        yield f"{label}vote: {step.text}", "figure"
    elif step.kind == "rating":
        yield f"ratings: {step.text}", "figure"
    elif step.kind == "choice":
        values = ", ".join(f"{block} {value:z.2f}" for block, value in sorted(step.values.items()))
        yield f"\n> {step.text}" + f" ({values})" * bool(values) + "\n", "choice"
    elif step.score is not None:
        yield f"{label}score: {step.score:.3f}{', pruned' if step.discarded else ''}", "figure"
    elif step.kind == "answer" and step.outcome == "forced":
        yield "(forced answer: a token limit ended the thinking)", "note"
    if step.outcome in NOTES:
        yield f"{label}({NOTES[step.outcome]})", "note"
    if step.discarded and (step.kind == "output" or step.outcome == "invented_output"):
        yield f"{label}(discarded; writing it again)", "note"
