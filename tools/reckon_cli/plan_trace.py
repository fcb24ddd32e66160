"""The stored format of `reckon plan --trace`."""

from typing import Any, Literal

from pydantic import BaseModel

from reckon import Plan


class PlanTrace(BaseModel):
    format_version: Literal[1] = 1
    kind: Literal["plan"] = "plan"
    task: str
    input: Any
    plan: Plan
