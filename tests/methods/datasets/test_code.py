import pytest

from reckon_methods.datasets import load_examples, passes_tests

pytestmark = pytest.mark.asyncio(loop_scope="module")

BODY = "    total = sum(map(twice, xs))\n    if total:\n        return total\n    return floor(0.5)\n"
HUMANEVAL = {
    "prompt": "from math import floor\n\ndef twice(x):\n    return 2 * x\n\n"
    'def doubled(xs):\n    """Twice the sum."""\n',
    "entry_point": "doubled",
    "test": "def check(candidate):\n    assert candidate([1, 2]) == 6\n    assert candidate([]) == 0\n",
    "canonical_solution": BODY,
}
RIGHT = "def doubled(xs):\n" + BODY
WRONG = "def doubled(xs):\n    return 6\n"


def fenced(code, label="python"):
    return f"```{label}\n{code}```\n"


PASSING = {
    "fenced": f"Here it is:\n{fenced(RIGHT)}That's all.",
    "unlabelled": fenced(RIGHT, ""),
    "bare": RIGHT,
    "bare among prose": f"Here's the function:\n\n{RIGHT}\nIt doesn't need more.",
    "bare and indented": "  def doubled(xs):\n    return 2 * sum(xs)",
    "only a closing fence": RIGHT + "```\n",
    "unclosed": f"```python\n{RIGHT}",
    "cut off in its demo": f"```python\n{RIGHT}\nprint(doubled([1,",
    "body": BODY,
    "fenced body": fenced(BODY),
    "body after thinking": f"<think>Hm.</think>\n{BODY}",
    "body, then a call": fenced(BODY) + fenced("print(doubled([1]))\n"),
    "call and output follow": fenced(RIGHT) + fenced("print(doubled([1]))\n") + fenced("2 (even)\n", ""),
    "corrected": fenced(WRONG) + "No, rather:\n" + fenced(RIGHT),
    "helper in a later block": fenced("def doubled(xs):\n    return K * sum(xs)\n") + fenced("K = 2\n"),
    "its own test is wrong": fenced(RIGHT + "assert doubled([1]) == 3\n"),
    "guarded demo": fenced(RIGHT + "if __name__ == '__main__':\n    print(doubled([int(input())]))\n"),
    "endless demo": fenced(RIGHT + "while True:\n    try: input()\n    except EOFError: pass\n"),
    "exits afterwards": fenced(RIGHT + "import os, sys\nsys.exit(0)\nos._exit(0)\n"),
    "prints a lot": fenced("def doubled(xs):\n    print('x' * 2_000_000)\n    return 2 * sum(xs)\n"),
    "future import": fenced("from __future__ import annotations\n" + RIGHT.replace("(xs)", "(xs: Any)", 1)),
}
FAILING = {
    "wrong": fenced(WRONG),
    "nothing": "",
    "prose": "I can't do that.",
    "only in thinking": f"<think>{fenced(RIGHT)}</think>I give up.",
    "thinking cut off": f"<think>{fenced(RIGHT)}",
    "another name": fenced(RIGHT.replace("doubled", "solve")),
    "made worse": fenced(RIGHT) + fenced(WRONG),
    "syntax error": fenced("def doubled(xs):\n    return 2 * sum(xs\n"),
    "exits afterwards": fenced(WRONG + "raise SystemExit(0)\n"),
    "exits when called": fenced("def doubled(xs):\n    raise SystemExit(0)\n"),
    "ends the process when called": fenced("import os\ndef doubled(xs):\n    os._exit(0)\n"),
    "has a check of its own": fenced(WRONG + "def check(candidate):\n    pass\n"),
}


@pytest.fixture
def task(write):
    return load_examples(write([HUMANEVAL]))[0]


@pytest.mark.parametrize("case", PASSING)
async def test_passes(task, sandbox, case):
    assert await passes_tests(PASSING[case], task.tests, sandbox)


@pytest.mark.parametrize("case", FAILING)
async def test_fails(task, sandbox, case):
    assert not await passes_tests(FAILING[case], task.tests, sandbox)


async def test_humaneval_shows_the_stub_and_not_the_tests(task, sandbox):
    assert task.kind == "code"
    assert HUMANEVAL["prompt"] in task.question
    assert "assert" not in task.question
    assert await passes_tests(task.solution, task.tests, sandbox)


@pytest.mark.parametrize("column", ["text", "prompt"])
async def test_mbpp(write, sandbox, column):
    row = {
        column: "Write a function that opens a box.",
        "code": "class Box:\r\n  size = 3\r\ndef unbox(box):\r\n  return box.size",
        "test_imports": ["import math"],
        "test_setup_code": "box = Box()",
        "test_list": ["assert unbox(box) > 0", "assert math.isclose(unbox(box), 3)"],
    }
    (task,) = load_examples(write([row]))
    assert "assert unbox(box) > 0" in task.question
    assert "isclose" not in task.question
    assert await passes_tests(task.solution, task.tests, sandbox)
    assert not await passes_tests(task.solution.replace("3", "4"), task.tests, sandbox)


async def test_a_fault_is_not_a_wrong_answer(task):
    class Lost:
        async def execute(self, code, timeout=None):
            raise ConnectionError

    with pytest.raises(ConnectionError):
        await passes_tests(RIGHT, task.tests, Lost())
