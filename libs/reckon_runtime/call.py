"""What an RPC hands down to the calls that it makes: its id, its deadline and its trace. Never its token."""

import time
from contextvars import ContextVar
from dataclasses import dataclass, field

from reckon_methods.fair_share import ByteBudget
from reckon_runtime.tracing import Parent

REQUEST_ID_KEY = "x-request-id"


@dataclass(frozen=True, slots=True)
class Call:
    request_id: str
    deadline: float
    """On the clock of `time.monotonic`: the earlier of the caller's deadline and `request_timeout`."""
    trace: Parent = ()
    prompt_budgets: dict[str, ByteBudget] = field(default_factory=dict, compare=False)
    """By the name of the service that the prompts go to. See `prompt_budget.py`."""

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)


current_call: ContextVar[Call] = ContextVar("current_call")
