"""Grades a reply to a programming task by running the task's tests in the sandbox."""

import re
import secrets
from dataclasses import dataclass
from functools import cache
from importlib import resources

from reckon_methods.answers import split_thinking
from reckon_methods.datasets.io_tests import IoTests, passes_io_tests
from reckon_methods.execution import Executor
from reckon_methods.fences import find_blocks

TIME_LIMIT = 10.0
_DEFINITION = re.compile(r"^def ", re.MULTILINE)


@dataclass(frozen=True)
class CodeTests:
    checks: str
    """Runs after the model's code, and raises if that code is wrong."""
    stub: str = ""
    """The imports, helpers and unfinished function that the model was shown."""
    entry_point: str = ""
    """The name of that function."""


async def passes_tests(reply: str, tests: CodeTests | IoTests, executor: Executor) -> bool:
    """Whether the code in `reply` gets through all of the tests. A fault of the executor propagates."""
    if isinstance(tests, IoTests):
        return await passes_io_tests(split_thinking(reply).content, tests, executor, TIME_LIMIT)
    if not (pieces := _code_in(split_thinking(reply).content)):
        return False
    # Status 0 proves nothing, since the code may exit before the tests end. Only their end prints this.
    proof = secrets.token_hex(16)
    call = f"run({pieces!a}, {tests.stub!a}, {tests.entry_point!a}, {tests.checks!a})"
    execution = await executor.execute(f"{_harness()}\n{call}\nprint({proof!a}, flush=True)\n", TIME_LIMIT)
    return proof in execution.stdout


def _code_in(content: str) -> list[str]:
    blocks = find_blocks(content)
    pieces = [block.code for block in blocks if block.language in ("python", "")]
    if not any(map(_DEFINITION.search, pieces)):
        pieces.append(content[: blocks[0].start] if blocks else content)
    return [piece.replace("\r\n", "\n") for piece in pieces if piece.strip()]


@cache
def _harness() -> str:
    return resources.files(__package__).joinpath("harness.py").read_text(encoding="utf-8")
