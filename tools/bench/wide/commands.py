"""The commands that start their own services. A case may read what one above it wrote."""

import json
from collections.abc import Callable
from functools import partial

from bench.wide.inputs import (
    ITEMS,
    LINES,
    MEGABYTES,
    ONCE,
    QUESTIONS,
    ROWS,
    STEPS,
    TOKENS,
    Sizes,
    data_set,
    megabytes,
    plan_input,
    printing,
    question,
    steps,
    text_file,
)

_MODEL = ("--model", "HuggingFaceTB/SmolLM2-135M-Instruct")
_ONE_SMALL_STEP = "steps = 1\ngroups = 1\ngroup_size = 2\nattempt_tokens = 8\nrefills = 0\n"
_Words = list[object]


def _solve(strategy: str, size: int) -> _Words:
    flags = ["--attempt-tokens", 2 * size + 500, "--strategy", strategy, "--trace", f"{strategy}-{size}.json"]
    return ["solve", question(size), *flags]


def _evaluate(size: int) -> _Words:
    return ["eval", data_set(size), "--strategy", "cot", "--out", f"run-{size}"]


def _plan(task: str, size: int) -> _Words:
    given = plan_input(task, size)
    file = text_file("input.txt", given if isinstance(given, str) else json.dumps(given))
    return ["plan", task, file, "--min-chance", 0, "--max-calls", 100_000, "--trace", f"{task}-{size}.json"]


def _train(kind: str, size: int, *flags: object) -> _Words:
    return ["train", kind, data_set(size), "--out", f"{kind}-{size}", *flags]


def _navigator(strategy: str, size: int) -> _Words:
    count = ["--episodes", size] if strategy == "navigate" else ["--limit", size]
    return ["train", "navigator", data_set(size), "--strategy", strategy, *count, "--out", f"{strategy}-{size}"]


def _rl(size: int) -> _Words:
    return _train("rl", size, *_MODEL, "--config", text_file("rl.toml", _ONE_SMALL_STEP))


# These load a real model, and no model server.
WITH_WEIGHTS: dict[str, tuple[Sizes, Callable[[int], _Words]]] = {
    "`train sft` for one step, rows": (ROWS, lambda size: _train("sft", size, *_MODEL, "--epochs", 1 / size)),
    "`train rl` for one step, rows": (ROWS, _rl),
}
SCRIPTED: dict[str, tuple[Sizes, Callable[[int], _Words]]] = {
    "`--help`": (ONCE, lambda _: ["--help"]),
    "`doctor`": (ONCE, lambda _: ["doctor"]),
    "`solve` with `cot`, tokens": (TOKENS, partial(_solve, "cot")),
    "`solve` with `tools`, tokens": (TOKENS, partial(_solve, "tools")),
    "`solve` with `auto`, tokens an attempt": (TOKENS, partial(_solve, "auto")),
    "`view` a trace, tokens": (TOKENS, lambda size: ["view", f"tools-{size}.json"]),
    "`exec`, lines printed": (LINES, lambda size: ["exec", text_file("snippet.py", printing(size))]),
    "`score`, steps": (STEPS, lambda size: ["score", "What is the sum?", "--step", *steps(size)]),
    "`grade`, rows": (ROWS, lambda size: ["grade", data_set(size), "--json"]),
    "`eval --limit 5`, rows": (ROWS, lambda size: ["eval", data_set(size), "--limit", 5, "--out", f"first-{size}"]),
    "`eval`, questions": (QUESTIONS, _evaluate),
    "`eval` again, for the report alone": (QUESTIONS, _evaluate),
    "`view` a run, questions": (QUESTIONS, lambda size: ["view", f"run-{size}"]),
    "`plan sum`, numbers": (ITEMS, partial(_plan, "sum")),
    "`plan deadlines`, sentences": (ITEMS, partial(_plan, "deadlines")),
    "`view` a plan, numbers": (ITEMS, lambda size: ["view", f"sum-{size}.json"]),
    "`calibrate sum`, trials of each kind": (
        (1, 32, 320),
        lambda size: ["calibrate", "sum", "--trials", size, "--out", f"table-{size}.json"],
    ),
    "`train planner sum`, steps": (
        (1024, 32_768, 327_680),
        lambda size: ["train", "planner", "sum", "--table", "table-32.json", "--steps", size, "--out", f"ppo-{size}"],
    ),
    "`train navigator` for `navigate`, episodes": ((10, 300, 3_000), partial(_navigator, "navigate")),
    "`train navigator` for `auto`, questions": ((10, 100, 1_000), partial(_navigator, "auto")),
    "`train tirgen`, questions": ((10, 100, 1_000), partial(_train, "tirgen")),
    "`artifacts put`, MiB": (MEGABYTES, lambda size: ["artifacts", "put", megabytes(size), f"put-{size}"]),
    "`artifacts get`, MiB": (MEGABYTES, lambda size: ["artifacts", "get", f"put-{size}", f"got-{size}"]),
    "`artifacts list`": (ONCE, lambda _: ["artifacts", "list"]),
}
