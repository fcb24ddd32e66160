"""The stored formats: one JSON file for each finished question."""

from typing import Literal

from pydantic import BaseModel

from reckon_methods.generation import Usage
from reckon_methods.steps import Step


class StoredSolution(BaseModel):
    answer: str | None
    status: str
    text: str
    strategy: str
    model: str
    steps: list[Step]
    usage: Usage
    seconds: float
    adapter: str = ""
    forced: bool = False

    @property
    def is_truncated(self) -> bool:
        return self.status == "budget_exhausted"

    @property
    def is_forced(self) -> bool:
        return any(step.kind == "answer" and step.outcome == "forced" for step in self.steps)


class Trace(BaseModel):
    """`reckon solve --trace` writes one too, with nothing to grade it against."""

    format_version: Literal[1] = 1
    kind: Literal["solution"] = "solution"
    question: str
    solution: StoredSolution
    line: int | None = None
    gold: str | None = None
    correct: bool | None = None
    graded_answer: str | None = None
    """The answer that the grader found in the text, with its unit."""

    @property
    def is_ungraded(self) -> bool:
        """Whether the grader timed out."""
        return self.gold is not None and self.correct is None

    @property
    def display_answer(self) -> str | None:
        return self.graded_answer or self.solution.answer


class ScoredSolution(BaseModel):
    format_version: Literal[1] = 1
    kind: Literal["scores"] = "scores"
    line: int
    first_error: int
    scores: list[float]
    prm: str
    usage: Usage
