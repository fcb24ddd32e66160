"""What the judge is asked. New steps go at the end, so that an engine's prefix cache holds the rest."""

from collections.abc import Sequence

from reckon_methods.generation import Message

_ROLE = (
    "You check a worked solution one step at a time. A step is correct if its arithmetic is right and it "
    "follows from the problem and the steps before it. The solution may be unfinished."
)


def judge_last_step(question: str, steps: Sequence[str]) -> tuple[Message, ...]:
    working = "".join(f"Step {number}: {step.strip()}\n\n" for number, step in enumerate(steps, 1))
    ask = f"Is step {len(steps)} correct? Reply Yes or No."
    return Message("system", _ROLE), Message("user", f"Problem: {question.strip()}\n\n{working}{ask}")
