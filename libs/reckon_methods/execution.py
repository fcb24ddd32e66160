"""What a method needs from a sandbox."""

from dataclasses import dataclass
from typing import Literal, Protocol

ExecutionStatus = Literal["ok", "error", "timeout", "memory_limit", "output_limit"]


@dataclass(frozen=True)
class Execution:
    """What became of one snippet. A fault of the sandbox itself is an exception, never one of these."""

    status: ExecutionStatus
    stdout: str = ""
    stderr: str = ""
    seconds: float = 0.0


class Executor(Protocol):
    async def execute(self, code: str, timeout: float | None = None) -> Execution: ...
