"""Reads and runs tests that are pairs of an input and an expected output, as in LiveCodeBench."""

import asyncio
import base64
import inspect
import json
import logging
import lzma
import pickletools
import re
import zlib
from dataclasses import dataclass
from functools import cache

from reckon_methods.datasets import io_harness
from reckon_methods.datasets.cells import as_text
from reckon_methods.datasets.nested import is_empty
from reckon_methods.datasets.table import MAX_BYTES, Row
from reckon_methods.execution import Executor
from reckon_methods.fences import find_blocks

_TEST_COLUMNS = ("public_test_cases", "private_test_cases")
_MAX_PACKED_INPUT_LENGTH = 900_000  # the sandbox takes 1,000,000 characters, with the harness and the reply's code
_MAX_CODE_LENGTH = 90_000

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class IoTests:
    encoded_cases: tuple[str, ...]
    """Lists of cases as the data set stores them. Decoded, one task's may take a hundred megabytes."""
    function_name: str = ""
    """The method of `Solution` to call. Empty for a program that reads standard input."""


def read_io_tests(row: Row, starter_code: str) -> IoTests:
    """Read and validate a row's tests. Raises ValueError if they cannot be run."""
    name = as_text(row.get("metadata.func_name"), "metadata.func_name")
    if not name and (definition := re.search(r"^\s*def (\w+)\(self", starter_code, re.MULTILINE)):
        name = definition[1]
    encoded_cases, case_count = [], 0
    for column in _TEST_COLUMNS:
        if is_empty(value := row.get(column)):
            continue
        encoded_cases.append(value.strip() if isinstance(value, str) else json.dumps(value, default=str))
        try:
            cases = _decode_cases(encoded_cases[-1])
            for _, expected in cases if name else ():
                json.loads(expected)
        except (ValueError, TypeError, LookupError, zlib.error) as error:
            raise ValueError(
                f'{column!r} is not a list of {{"input": ..., "output": ...}} texts, plain or compressed '
                f"({error!s:.80}); fetch the data set again"
            ) from None
        case_count += len(cases)
    if not case_count:
        raise ValueError("the task has no test cases; add some, or delete the row")
    return IoTests(tuple(encoded_cases), name)


def _decode_cases(encoded: str) -> list[tuple[str, str]]:
    if not encoded.startswith("["):
        # Base64 of a compressed pickle of one JSON string. It is scanned for that string, and never unpickled.
        pickled = zlib.decompressobj().decompress(base64.b64decode(encoded), MAX_BYTES)
        (encoded,) = [argument for _, argument, _ in pickletools.genops(pickled) if isinstance(argument, str)]
    cases = [(case["input"], case["output"]) for case in json.loads(encoded)]
    if not all(isinstance(text, str) for case in cases for text in case):
        raise TypeError("an input or an output is not a string")
    return cases


async def passes_io_tests(content: str, tests: IoTests, executor: Executor, timeout: float) -> bool:
    """Run the code in `content` on each case in turn, until one fails. `timeout` is for one case."""
    code = ascii(_extract_program(content, tests.function_name))
    if len(code) > _MAX_CODE_LENGTH:  # more than contest sites accept
        return False
    for encoded in tests.encoded_cases:
        for test_input, expected in await asyncio.to_thread(_decode_cases, encoded):
            packed_input, digest = await asyncio.to_thread(_prepare_case, test_input, expected, tests.function_name)
            if len(packed_input) > _MAX_PACKED_INPUT_LENGTH:
                _logger.warning("skipped a test whose input of %d characters is too large to send", len(test_input))
                continue
            call = f"run_test({code}, {tests.function_name!a}, {packed_input!a})"
            if digest not in (await executor.execute(f"{_read_harness()}\n{call}\n", timeout)).stdout:
                return False
    return True


def _prepare_case(test_input: str, expected: str, function_name: str) -> tuple[str, str]:
    packed_input = base64.b85encode(lzma.compress(test_input.encode(errors="replace"), preset=1)).decode()
    digest = io_harness.digest_value(json.loads(expected)) if function_name else io_harness.digest_text(expected)
    return packed_input, digest


def _extract_program(content: str, function_name: str) -> str:
    """Return the last block that can be the solution, or the bare reply. A sample run may follow the solution."""
    blocks = [block for block in find_blocks(content) if block.language in ("python", "")]
    marker = f"def {function_name}" if function_name else ""
    solutions = [block for block in blocks if marker in block.code] or blocks
    labelled = [block for block in solutions if block.language == "python"] or solutions
    programs = [block for block in labelled if re.search(r"\b(?:input|stdin|open|read)\b", block.code)]
    return (labelled if function_name else programs or labelled)[-1].code if blocks else content


@cache
def _read_harness() -> str:
    return inspect.getsource(io_harness)
