"""What the model is shown of a block that ran."""

import re
from dataclasses import dataclass

from reckon_methods.answers.thinking import THINKING_MARKER_PATTERN
from reckon_methods.execution import Execution

_LONGEST = 1024
_LIMITS = {
    "timeout": "TimeoutError: the code ran for too long.",
    "memory_limit": "MemoryError: the code used too much memory.",
    "output_limit": "OutputError: the code printed too much.",
}


@dataclass(frozen=True, slots=True)
class Observation:
    """`outcome` is the execution's status, or "silent": as in THOR, a block that prints nothing has failed."""

    text: str
    outcome: str
    seconds: float

    @property
    def passed(self) -> bool:
        return self.outcome == "ok"

    def fenced(self) -> str:
        """The fence is longer than any in the text, and thinking markers are broken, so what was printed stays text."""
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", self.text)))
        text = THINKING_MARKER_PATTERN.sub(lambda marker: f"{marker[0][:-1]}\u200b{marker[0][-1]}", self.text)
        return f"{fence}output\n{text}\n{fence}\n"


def observe(execution: Execution) -> Observation:
    outcome: str = execution.status
    if execution.status == "error":
        text = execution.stderr.strip().rpartition("\n")[2] or "Error: the code exited with a failure."
    elif execution.status != "ok":
        text = _LIMITS[execution.status]
    elif not (text := execution.stdout.strip()):
        outcome, text = "silent", "The code printed nothing."
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}...{text[-_LONGEST // 2 :]}"
    return Observation(text, outcome, execution.seconds)
