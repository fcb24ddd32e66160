import gzip
import json
import os
from pathlib import Path

import pytest

from reckon_methods.datasets import (
    holds_step_labels,
    load_examples,
    load_step_labels,
    passes_tests,
    read_table,
)

pytestmark = pytest.mark.data


def path(name):
    return str(Path(os.environ["TEST_DATA"]) / name)


@pytest.mark.parametrize(
    ("name", "count", "kind"),
    [
        ("gsm8k_test.jsonl", 800, "answer"),
        ("gsm8k_train.jsonl", 2000, "answer"),
        ("gsm8k_model_solutions.jsonl", 800, "answer"),
        ("gsm8k_tora_trajectories.jsonl", 400, "answer"),
        ("olympiadbench.jsonl", 400, "answer"),
        ("mmlu_stem.jsonl", 604, "choice"),
        ("strategyqa_dev.json", 229, "yes_no"),
        ("humaneval.jsonl.gz", 164, "code"),
    ],
)
def test_every_row_loads(name, count, kind):
    examples = load_examples(path(name))
    assert [example.line for example in examples] == list(range(1, count + 1))
    assert {example.kind for example in examples} == {kind}
    if name.startswith("gsm8k"):
        assert all(example.gold.removeprefix("-").isdigit() for example in examples)
        assert not [each.solution for each in examples if "<<" in each.solution or "####" in each.solution]


def test_processbench():
    table = read_table(path("processbench_gsm8k.json"))
    assert holds_step_labels(table)
    assert len(load_step_labels(table)) == 400


@pytest.mark.asyncio(loop_scope="module")
async def test_humaneval_solutions_pass_and_stubs_do_not(sandbox):
    with gzip.open(path("humaneval.jsonl.gz")) as file:
        rows = [json.loads(line) for line in file]
    for row, task in zip(rows, load_examples(path("humaneval.jsonl.gz")), strict=True):
        assert await passes_tests(task.solution, task.tests, sandbox), row["task_id"]
        assert await passes_tests(row["canonical_solution"], task.tests, sandbox), row["task_id"]
        assert not await passes_tests(row["prompt"], task.tests, sandbox), row["task_id"]
