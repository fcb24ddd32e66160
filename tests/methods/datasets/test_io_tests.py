"""Tasks in LiveCodeBench's format, run in the sandbox."""

import base64
import json
import pickle
import zlib
from pathlib import Path

import pytest

from reckon_methods.datasets import load_examples, passes_tests

pytestmark = pytest.mark.asyncio(loop_scope="module")


def encode_cases(*cases):
    return json.dumps([{"input": test_input, "output": output} for test_input, output in cases])


def compress(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


STDIN_TASK = {
    "question_content": "Add the numbers.",
    "starter_code": "",
    "public_test_cases": encode_cases(("1 2\n", "3\n")),
    "private_test_cases": compress(encode_cases(("5 " * 600_000, "3000000.0\n"))),
    "metadata": "{}",
}
FUNCTION_TASK = {
    "question_content": "Scale the numbers.",
    "starter_code": "class Solution:\n    def scale(self, xs: List[int], k: int) -> List[int]:\n        ",
    "public_test_cases": encode_cases(("[1, 2]\n2", "[2, 4]")),
    "private_test_cases": encode_cases(("[3]\n3", "[9]")),
    "metadata": json.dumps({"func_name": "scale"}),
}
PROGRAM = "print(sum(map(int, input().split())))"
METHOD = FUNCTION_TASK["starter_code"] + "return "


@pytest.mark.parametrize(
    ("task", "code", "expected"),
    [
        (STDIN_TASK, PROGRAM, True),
        (STDIN_TASK, f"if __name__ == '__main__':\n    {PROGRAM}\n    exit()", True),
        (STDIN_TASK, "print(sum(map(int, open(0).read().split())), '')", True),
        (
            STDIN_TASK,
            "import sys\nsys.stdout.buffer.write(b'%d' % sum(map(int, sys.stdin.buffer.read().split())))",
            True,
        ),
        (STDIN_TASK, f"import threading\nthreading.Thread(target=lambda: {PROGRAM}).start()", True),
        (STDIN_TASK, f"{PROGRAM}\n```\nOutput:\n```\n3", True),
        (STDIN_TASK, "import os\nos.write(1, b'%d' % sum(map(int, os.read(0, os.fstat(0).st_size).split())))", True),
        (STDIN_TASK, "print(3)", False),
        (STDIN_TASK, f"{PROGRAM}\nraise ValueError", False),
        (STDIN_TASK, "import os\nos._exit(0)", False),
        (FUNCTION_TASK, METHOD + "tuple(x * k / 1 for x in xs)", True),
        (FUNCTION_TASK, METHOD + "[2, 4]", False),
        (FUNCTION_TASK, "raise SystemExit", False),
    ],
)
async def test_reply_must_pass_public_and_private_cases(write, sandbox, task, code, expected):
    (example,) = load_examples(write([task]))
    assert example.kind == "code" and example.question.startswith(task["question_content"])
    assert task["starter_code"].strip() in example.question
    assert await passes_tests(f"```python\n{code}\n```", example.tests, sandbox) == expected


async def test_private_cases_are_never_unpickled(write, refusal, tmp_path):
    class FileCreator:
        def __reduce__(self):
            return Path.touch, (tmp_path / "created",)

    assert "'private_test_cases'" in refusal(write([STDIN_TASK | {"private_test_cases": compress(FileCreator())}]))
    assert not (tmp_path / "created").exists()


async def test_task_without_cases_is_rejected(write, refusal):
    assert "no test cases" in refusal(write([STDIN_TASK | {"public_test_cases": "[]", "private_test_cases": ""}]))
